"""The `env500` command: argument parsing and printing, nothing else."""

import sys
import warnings
from typing import Annotated

import typer

from env500 import __version__
from env500.agents import AgentError
from env500.cli.arena import arena, crossplay, ladder
from env500.cli.meanings import meanings
from env500.cli.output import complain, printable, spell_out_unprintable
from env500.cli.play import play
from env500.cli.study import advise, replay, solve
from env500.cli.table import table
from env500.cli.tables import tables
from env500.cli.train import exploit, studies, train
from env500.support.stopping import stop_as_on_ctrl_c

app = typer.Typer(
    help="500, the card game, for reinforcement learning.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
_COMMANDS = advise, arena, crossplay, ladder, meanings, play, replay, solve, table, tables
for _command in (*_COMMANDS, train, studies, exploit):
    app.command()(_command)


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
    complain("\n".join([cause, *getattr(error, "__notes__", ())]))
    sys.exit(1)
