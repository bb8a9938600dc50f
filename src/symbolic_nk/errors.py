"""The error classes. Every message names the cause and says what to do instead."""


class Error(Exception):
    """Base class of every error that the library raises."""


class InvalidInput(Error, ValueError):
    """A formula, parameter or array is malformed, past a limit, or outside what the theory covers."""


class Unreadable(InvalidInput):
    """A function fails on one kind of argument, and may work on another."""


class UndefinedKernel(Error):
    """The kernel does not exist, as with the NTK of a discontinuous activation."""


class NoClosedForm(Error):
    """No closed form is known."""


class Undecided(Error):
    """A symbolic question could not be settled, or its answer depends on a free parameter."""


class PrecisionError(Error):
    """The promised accuracy was not reached."""
