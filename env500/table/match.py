"""One match between a person and agents. The terminal and the browser are two faces of it."""

import shlex
from collections.abc import Sequence

import numpy as np

from env500.agents import Agent, AgentError
from env500.agents.asking import SeatFailure, ask
from env500.arena.figures import escaped
from env500.game.game import Game, game_of
from env500.game.view import clone
from env500.support.stopping import uninterrupted
from env500.table.duplicate import Duplicate
from env500.table.match_file import MatchFile

YOU = "you"
_LONGEST_NAME = 60
_PLACES = {4: ("You", "Left", "Partner", "Right"), 3: ("You", "Left", "Right")}


def name_of(agent: Agent) -> str:
    """As a record has it."""
    return escaped(agent.name)[-_LONGEST_NAME:]


class Match:
    """`agents` has one for each seat. The one in the person's own seat is their adviser."""

    def __init__(
        self,
        game: Game,
        seat: int,
        agents: Sequence[Agent],
        file: MatchFile,
        duplicate: Duplicate | None = None,
    ) -> None:
        self.game, self.seat, self.agents = game, seat, agents
        self.file, self.duplicate = file, duplicate
        self._earlier: list[Game] = []
        # The rival must meet the agents that the person met, which only the record names.
        self._is_as_recorded = game.names is None or all(
            name == name_of(agents[other]) for other, name in enumerate(game.names) if other != seat
        )
        if duplicate and not self._is_as_recorded:
            duplicate.leave_out(duplicate.waiting(game))

    @property
    def awaits_agent(self) -> bool:
        return self.game.seat not in (self.seat, None)

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def place(self, seat: int) -> str:
        """What the person calls a seat."""
        players = self.game.rules.players
        return _PLACES[players][(seat - self.seat) % players]

    def finished_hand(self, number: int) -> Game:
        """As it stood after its last move. The first is number 0."""
        return game_of(clone(self.game.finished[number]))

    def agents_move(self, time_limit: float | None = None) -> int:
        """What the agent whose turn it is would do. It changes nothing, so any thread may ask."""
        game = self.game
        agent = self.agents[game.view().seat]
        try:
            return int(ask(agent, game.states, np.zeros(1, np.int64), time_limit)[0])
        except SeatFailure as failure:  # its own message would show the agent's cards
            is_illegal = not (failure.__cause__ or failure.hung)
            cause = "it made an illegal move" if is_illegal else failure.cause
            raise AgentError(f"agent {agent.name} failed: {cause}") from None

    def play(self, actions: Sequence[int]) -> Game:
        """Make all of one seat's moves, or none. Returns their hand, even if they ended it."""
        before = self.game
        after = before.copy()  # so that neither a refusal nor Ctrl-C leaves a move half made
        for action in actions:
            after.play(action)
        if before.seat == self.seat:
            self._earlier.append(before)
        if self.duplicate and not self._is_as_recorded:
            self.duplicate.leave_out([len(before.results)])
        self.game = after
        return self.finished_hand(-1) if len(after.results) > len(before.results) else after

    def undo(self, next_hand_seen: bool = True) -> None:
        """Take back the person's last move, and all that followed it."""
        if not self._earlier:
            raise ValueError("There is nothing to undo.")
        hands_seen = len(self.game.results) + next_hand_seen
        self.game = self._earlier.pop()
        if self.duplicate:
            self.duplicate.leave_out(range(len(self.game.results), hands_seen))

    def take_hint(self) -> None:
        if self.duplicate:
            self.duplicate.leave_out([len(self.game.results)])

    def save(self) -> None:
        names = [name_of(agent) for agent in self.agents]
        names[self.seat] = YOU
        played = self.can_undo or self.game.phase == "over"
        with uninterrupted():  # or our own writing could pass for somebody else's
            self.file.save(self.game, self.game.names or names, played)
            if self.duplicate:
                self.duplicate.save(self.file.path)

    def next_command(self, command: str) -> str:
        """What to type to go on with it, or to look back on it."""
        name = shlex.quote(str(self.file.path))
        if self.game.phase == "over":
            return f"env500 replay {name}"
        return f"env500 {command} --resume {name}{f' --seat {self.seat}' if self.seat else ''}"
