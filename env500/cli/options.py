"""Options that several commands share."""

from typing import Annotated

from typer import Option

SeedOption = Annotated[int, Option(help="Decides every deal.")]
WorkersOption = Annotated[int | None, Option(help="Processes to use; all cores by default.")]
TimeLimitOption = Annotated[float, Option(help="Seconds that your agent gets for one answer.")]
RULES_HELP = "australian or basic, then any options that differ: basic,slam=yes"
RulesOption = Annotated[str, Option(help=RULES_HELP)]
ForceOption = Annotated[bool, Option("--force", help="Replace the file, whatever it holds.")]
