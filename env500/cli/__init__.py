"""The `env500` command: argument parsing and printing, nothing else."""

import sys
import warnings
from typing import Annotated

import typer

from env500 import __version__
from env500.agents import AgentError
from env500.cli.advise import advise
from env500.cli.arena import arena
from env500.cli.ladder import ladder
from env500.cli.output import printable, spell_out_unprintable
from env500.cli.play import play
from env500.cli.replay import replay
from env500.cli.solve import solve
from env500.cli.table import table
from env500.cli.tables import tables
from env500.cli.train import exploit, train
from env500.support.stopping import stop_as_on_ctrl_c

app = typer.Typer(
    help="500, the card game, for reinforcement learning.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(advise)
app.command()(arena)
app.command()(ladder)
app.command()(play)
app.command()(replay)
app.command()(solve)
app.command()(table)
app.command()(tables)
app.command()(train)
app.command()(exploit)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"env500 {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    stop_as_on_ctrl_c()
    spell_out_unprintable()
    warnings.formatwarning = lambda message, *_, **__: printable(f"env500: warning: {message}\n")
    try:
        app()
    except MemoryError as error:
        _fail(f"not enough memory: {str(error) or 'ask for less, or raise the limit'}", error)
    except (AgentError, ModuleNotFoundError, OSError, ValueError) as error:
        _fail(str(error), error)


def _fail(cause: str, error: Exception) -> None:
    lines = [f"env500: {cause}", *getattr(error, "__notes__", ())]
    print(printable("\n".join(lines)), file=sys.stderr)
    sys.exit(1)
