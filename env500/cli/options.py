"""Options that several commands share."""

from typing import Annotated

from typer import Context, Option

SeedOption = Annotated[int, Option(help="Decides every deal.")]
WorkersOption = Annotated[int | None, Option(help="Processes to use; all cores by default.")]
TimeLimitOption = Annotated[float, Option(help="Seconds that your agent gets for one answer.")]
RULES_HELP = (
    "australian, basic, club, american, tiny or tiny_teams, "
    "then any options that differ: basic,slam=yes"
)
_USUAL_RULES = "By default, those that the agents were trained on, or australian."
RulesOption = Annotated[str | None, Option(help=f"{RULES_HELP}. {_USUAL_RULES}")]
_CARDS_HELP = "Discards and plays for each agent that names no card play of its own."
CardsOption = Annotated[str | None, Option(help=_CARDS_HELP)]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]
ForceOption = Annotated[bool, Option("--force", help="Replace the file, whatever it holds.")]


def was_given(context: Context, option: str) -> bool:
    """For defaults that suit only four players."""
    source = context.get_parameter_source(option)
    return source is not None and source.name != "DEFAULT"
