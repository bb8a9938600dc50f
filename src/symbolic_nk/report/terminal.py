"""How a command meets its terminal: arguments that look like options, failures, progress and output."""

import atexit
import gc
import io
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from symbolic_nk.errors import Error
from symbolic_nk.numerics.progress import progress_to

_QUIET_SECONDS = 1.0
_INTERRUPTED = 130  # the shell's status for Ctrl-C
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
# Dashes and then a word, such as -d, -d3, --dim=3 or -sigma-w. Word processors turn dashes into longer ones.
_OPTION_LIKE = re.compile(r"([-–—]+([A-Za-z][\w-]*))(=.*)?")


class Refusal(click.ClickException):
    """A question that gets no answer: a short message, and the status of bad input."""

    exit_code = 2


class Program(click.Command):
    """A command that a shell starts. It writes UTF-8 to files and pipes, and fails without a traceback."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # On Windows, a pipe's own encoding has no Greek letters.
            sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
        if not (args or kwargs):  # The process is the command's own.
            # sympy's objects live to the end, so looking for garbage among them, also at exit, only costs time.
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
            atexit.register(gc.freeze)
        try:
            # On Windows, click would take a*x for a pattern of file names.
            return super().main(*args, **{**kwargs, "windows_expand_args": False})
        except OSError as error:
            Refusal(f"{error.filename or 'Cannot write the output'}: {error.strerror or error}.").show()
            with suppress(OSError):  # At exit Python would try to write the rest, and complain again.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(Refusal.exit_code)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Error as error:
            raise Refusal(str(error)) from None
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(_INTERRUPTED)


class FormulaCommand(click.Command):
    """A subcommand whose `formulas` may begin with a minus sign, and which returns the document to print."""

    ignore_unknown_options = True

    def get_help_option_names(self, ctx: click.Context) -> list[str]:
        return ["--help"]  # With a short option, click would find the -h in -tanh(x).

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        rest = super().parse_args(ctx, ["--help" if argument == "-h" else argument for argument in args])
        escaped = args[args.index("--") :] if "--" in args else []
        for formula in ctx.params.get("formulas") or ():
            match = _OPTION_LIKE.fullmatch(formula)
            if match and formula not in escaped and "x" not in match[2].lower().split("-"):
                known = [name for parameter in self.get_params(ctx) for name in parameter.opts if name[0] == "-"]
                near = [name for name in known if name[2:].startswith(match[2][:3])]
                raise click.NoSuchOption(match[1], possibilities=near, ctx=ctx)
        return rest

    def invoke(self, ctx: click.Context) -> None:
        chosen = [name for name in ("json", "markdown", "latex", "csv") if ctx.params.pop(name, False)]
        if len(chosen) > 1:
            ctx.fail(f"Choose one of --{' and --'.join(chosen)}.")
        form, color = chosen[0] if chosen else "text", sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        options = {"text": {"color": color}, "latex": {"standalone": True}}.get(form, {})
        with progress_bar():
            output = getattr(super().invoke(ctx), form)(**options)
        click.echo(output.rstrip("\n"))


class ProgramGroup(Program, click.Group):
    """A program whose subcommands take formulas."""

    command_class = FormulaCommand


@contextmanager
def progress_bar(only: str | None = None) -> Iterator[None]:
    """Show the innermost loop, or `only` that with this label, on standard error if it is a terminal and work lasts."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("working", total=None)

    def show(label: str, done: int, total: int) -> None:
        if only in (None, label):  # The bar stays short of full, which would stop its clock though more loops follow.
            bar.update(task, description=label, completed=min(done, 0.99 * total), total=max(total, 1))

    timer = threading.Timer(_QUIET_SECONDS, bar.start)
    timer.start()
    try:
        with progress_to(show):
            yield
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
