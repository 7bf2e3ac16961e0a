"""The `env500` command: argument parsing and printing, nothing else."""

import signal
import sys

import typer

from env500.agents import AgentError
from env500.cli.arena import arena
from env500.cli.output import printable
from env500.cli.solve import solve
from env500.cli.tables import tables
from env500.cli.train import train

app = typer.Typer(
    help="500, the card game, for reinforcement learning.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(arena)
app.command()(solve)
app.command()(tables)
app.command()(train)


def main() -> None:
    # So that `kill` keeps results and stops workers, as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        app()
    except (AgentError, ModuleNotFoundError, OSError, ValueError) as error:
        print(printable(f"env500: {error}"), file=sys.stderr)
        sys.exit(1)
