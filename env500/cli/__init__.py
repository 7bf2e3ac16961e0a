"""The `env500` command: argument parsing and printing, nothing else."""

import sys

import typer

from env500.agents import AgentError
from env500.cli.arena import arena
from env500.cli.train import train

app = typer.Typer(
    help="500, the card game, for reinforcement learning.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(arena)
app.command()(train)


def main() -> None:
    try:
        app()
    except (AgentError, ModuleNotFoundError, OSError, ValueError) as error:
        print(f"env500: {error}", file=sys.stderr)
        sys.exit(1)
