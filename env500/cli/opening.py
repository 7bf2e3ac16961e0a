"""Opening a match, new or saved, as `env500 play` and `env500 table` both do."""

import dataclasses
from pathlib import Path
from typing import Annotated, Self

from typer import Context, Option

from env500.agents import Agent
from env500.agents.composite import no_partners
from env500.cli.options import RULES_HELP, was_given
from env500.cli.overwriting import check_unused
from env500.engine.seats import SEATS
from env500.game.game import Game
from env500.game.record_editing import TypedRecord
from env500.support.checks import integer
from env500.table.duplicate import Duplicate
from env500.table.match import YOU
from env500.table.match_file import MatchFile, claim_file

NATURAL = "natural"  # the calls of `neural` are a code that no person can read

Partner = Annotated[str, Option(help="Any agent.")]
Opponents = Annotated[str, Option(help="Any agent, or two as X+Y.")]
Adviser = Annotated[str, Option(help="The agent whose own choice comes with each hint.")]
Seat = Annotated[int | None, Option(min=0, max=SEATS - 1, help="Yours; 0 in a new match.")]
Seed = Annotated[int | None, Option(help="Decides the deals; random by default.")]
NewRules = Annotated[str | None, Option(help=RULES_HELP)]
Save = Annotated[Path | None, Option(help="A new file; by default match-1.txt and so on.")]
Resume = Annotated[Path | None, Option(help="Go on with the match in this record.")]


@dataclasses.dataclass(frozen=True)
class Opening:
    """A match that has been checked. Nothing is written until its `file` is asked for."""

    game: Game
    seat: int
    duplicate: Duplicate | None
    _typed: TypedRecord | None
    _in_place: Path | None
    _save: Path | None
    _force: bool

    @classmethod
    def of(
        cls,
        context: Context,
        seat: int | None,
        seed: int | None,
        rules: str | None,
        save: Path | None,
        resume: Path | None,
        force: bool,
    ) -> Self:
        if resume and (seed is not None or rules):
            raise ValueError("--resume keeps the match's own deals and rules")
        in_place = resume if save in (None, resume) else None
        if save and not in_place:
            check_unused(save, force=force, instead="go on with it by --resume, name another file")
        typed = TypedRecord.load(resume) if resume else None
        game = typed.game.copy() if typed else Game(rules or "australian", seed)
        if seat is None:
            seat = game.names.index(YOU) if game.names and YOU in game.names else 0
        integer("--seat", seat, 0, game.rules.players - 1)
        if game.rules.players < SEATS and was_given(context, "partner"):
            raise no_partners("--partner is given")
        duplicate = Duplicate.beside(resume, game, seat) if resume else None
        return cls(game, seat, duplicate, typed, in_place, save, force)

    def is_partner(self, seat: int) -> bool:
        return (seat - self.seat) % self.game.rules.sides == 0

    def seated(self, partner: Agent, opponents: Agent, adviser: Agent) -> list[Agent]:
        players = self.game.rules.players
        agents = [partner if self.is_partner(seat) else opponents for seat in range(players)]
        agents[self.seat] = adviser
        for agent in agents:
            agent.check_players(players)
        return agents

    def file(self) -> MatchFile:
        path = self._in_place or claim_file(self._save, self._force)
        return MatchFile(path, self._typed, self._in_place is not None)
