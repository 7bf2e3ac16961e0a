"""Options that several commands share."""

from typing import Annotated, Any

from typer import Option

from env500.cli.overwriting import check_writable as check_writable
from env500.game.rules import Rules, as_rules

SeedOption = Annotated[int, Option(help="Decides every deal.")]
WorkersOption = Annotated[int | None, Option(help="Processes to use; all cores by default.")]
TimeLimitOption = Annotated[float, Option(help="Seconds that your agent gets for one answer.")]
RulesOption = Annotated[str, Option(help="australian, basic, or options: slam=false,misere=false")]


def read_rules(text: str) -> Rules:
    if "=" not in text:
        return as_rules(text)
    options: dict[str, Any] = {}
    for option in text.lower().split(","):
        name, _, value = (part.strip() for part in option.partition("="))
        options[name] = (
            int(value) if value.isdecimal() else {"true": True, "false": False}.get(value, value)
        )
    try:
        return as_rules(options)
    except TypeError as error:
        raise ValueError(error) from None
