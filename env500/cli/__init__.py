"""The `env500` command: argument parsing and printing, nothing else."""

import signal
import sys
import warnings

import typer

from env500.agents import AgentError
from env500.cli.arena import arena
from env500.cli.output import printable
from env500.cli.play import play
from env500.cli.replay import replay
from env500.cli.solve import solve
from env500.cli.tables import tables
from env500.cli.train import exploit, train

app = typer.Typer(
    help="500, the card game, for reinforcement learning.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(arena)
app.command()(play)
app.command()(replay)
app.command()(solve)
app.command()(tables)
app.command()(train)
app.command()(exploit)


def main() -> None:
    # So that `kill` keeps results and stops workers, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    warnings.formatwarning = lambda message, *_, **__: printable(f"env500: warning: {message}\n")
    try:
        app()
    except (AgentError, ModuleNotFoundError, OSError, ValueError) as error:
        print(
            printable("\n".join([f"env500: {error}", *getattr(error, "__notes__", ())])),
            file=sys.stderr,
        )
        sys.exit(1)
