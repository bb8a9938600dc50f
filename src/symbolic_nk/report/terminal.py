"""How a command meets its terminal: arguments that look like options, failures, progress and output."""

import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

from symbolic_nk.errors import Error
from symbolic_nk.numerics.progress import progress_to

_QUIET_SECONDS = 1.0
_INTERRUPTED = 130


class Refusal(click.ClickException):
    """A question that gets no answer: a short message, and the status of bad input."""

    exit_code = 2


class FormulaCommand(click.Command):
    """A command whose arguments may begin with a minus sign, and whose failures end without a traceback."""

    ignore_unknown_options = True

    def get_help_option_names(self, ctx: click.Context) -> list[str]:
        return ["--help"]  # With a short option, click would find the -h in -tanh(x).

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        known = [name for parameter in self.get_params(ctx) for name in parameter.opts if name.startswith("--")]
        for argument in args[: args.index("--") if "--" in args else None]:
            if (match := re.fullmatch(r"(--[A-Za-z][\w-]+)(=.*)?", argument)) and match[1] not in known:
                from difflib import get_close_matches

                raise click.NoSuchOption(match[1], possibilities=get_close_matches(match[1], known), ctx=ctx)
        return super().parse_args(ctx, ["--help" if argument == "-h" else argument for argument in args])

    def invoke(self, ctx: click.Context) -> None:
        """Run the command, and print the text that it returns once the progress bar has gone."""
        try:
            with _progress_bar():
                output = super().invoke(ctx).rstrip("\n")
            # Pipes on Windows default to an encoding without Greek letters.
            click.echo(output if sys.stdout.isatty() else output.encode(errors="replace"))
        except Error as error:
            # The library's advice names its own calls; here the same is done by an option.
            raise Refusal(re.sub(r"phi\.subs\((\w+=1)\)", r"--set \1", str(error))) from None
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(_INTERRUPTED)


@contextmanager
def _progress_bar() -> Iterator[None]:
    """Show the innermost running loop on standard error, if that is a terminal and the work lasts."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("working", total=None)

    def show(label: str, done: int, total: int) -> None:
        # A bar that is full would stop its clock, though more loops follow.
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
