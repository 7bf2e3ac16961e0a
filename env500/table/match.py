"""One match between a person and agents, and its file. The terminal and the table share it."""

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from env500.agents import Agent, AgentError
from env500.agents.asking import SeatFailure, ask
from env500.engine.actions import PASS
from env500.engine.cards import KITTY_SIZE
from env500.game import records
from env500.game.game import Game, HandResult, game_of
from env500.game.notation import ACTIONS
from env500.game.record_reader import LONGEST_NAME
from env500.game.records import TypedRecord
from env500.game.view import View, clone
from env500.render.text import escaped, spelt
from env500.support.files import claim, first_free, write_file
from env500.support.stopping import uninterrupted
from env500.table.duplicate import Duplicate, RivalsHand, path_beside

YOU = "you"
_THEN = ", then "  # between the players of a seat that has changed hands
_LONGEST_AGENTS_NAME = 60
_PLACES = {4: ("You", "Left", "Partner", "Right"), 3: ("You", "Left", "Right")}
_SIDES = {2: ("Us", "Them"), 3: _PLACES[3]}


def name_of(agent: Agent) -> str:
    """As a record has it."""
    return escaped(agent.name)[-_LONGEST_AGENTS_NAME:]


def latest_players(game: Game) -> list[str]:
    """Who last had each seat, if the record says."""
    return [name.rpartition(_THEN)[2] for name in game.names or ()]


def spelt_row(actions: Iterable[str]) -> str:
    return " ".join(map(spelt, actions))


def moves_due(view: View) -> int:
    """How many moves make up a turn."""
    return KITTY_SIZE - len(view.discards) if view.phase == "discard" else 1


def winners_choice(view: View) -> str | None:
    """What to tell a seat that has won the auction and may still raise."""
    if not (view.bidding and view.to_act == view.bidder == view.seat):
        return None
    bid = spelt(str(view.contract))
    is_thrown_in = view.rules.inkles and bid.startswith("6")
    after_a_pass = "throw the hand in" if is_thrown_in else "play it"
    return f"You have won the auction with {bid}. Raise it, or pass to {after_a_pass}."


def agents_move(game: Game, time_limit: float | None, agents: Sequence[Agent]) -> int:
    """What the agent whose turn it is would do. It changes nothing, so any thread may ask."""
    seat, phase = int(game.state["seat"]), int(game.state["phase"])
    agent = agents[seat].agent_for(seat, phase)
    try:
        return int(ask(agent, game.states, np.zeros(1, np.int64), time_limit)[0])
    except SeatFailure as failure:  # its own message would show the agent's cards
        is_illegal = not (failure.__cause__ or failure.hung)
        cause = "it made an illegal move" if is_illegal else failure.cause
        raise AgentError(f"agent {agent.name} failed: {cause}") from None


class Match:
    """A match in progress. Say where it is kept, by `keep`, before saving it.

    Args:
        agents: one for each seat. The one in the person's own seat is their adviser.
        resumed: the record that it goes on from, whose text is kept as it is.
    """

    path: Path
    _written: bytes

    def __init__(
        self,
        game: Game,
        seat: int,
        agents: Sequence[Agent],
        duplicate: Duplicate | None = None,
        resumed: TypedRecord | None = None,
    ) -> None:
        self.game, self.seat, self.agents = game, seat, agents
        self.duplicate, self.resumed = duplicate, resumed
        self._earlier: list[Game] = []
        self._players = [YOU if s == seat else name_of(agent) for s, agent in enumerate(agents)]
        # The rival must meet the agents that the person met, which only the record names.
        self._is_as_recorded = all(
            other == seat or name == self._players[other]
            for other, name in enumerate(latest_players(game))
        )
        if duplicate and not self._is_as_recorded:
            duplicate.leave_out(duplicate.waiting(game))

    @property
    def awaits_agent(self) -> bool:
        return self.game.seat not in (self.seat, None)

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    @property
    def hand_to_undo(self) -> int:
        """The number of the hand that an undo would go back into."""
        return len(self._earlier[-1].results)

    @property
    def seats(self) -> list[int]:
        """Clockwise from the person's."""
        return [*range(self.seat, self.game.players), *range(self.seat)]

    @property
    def sides(self) -> dict[int, str]:
        """What the person calls each side, their own first."""
        count = self.game.rules.sides
        return {seat % count: name for seat, name in zip(self.seats, _SIDES[count], strict=False)}

    def place(self, seat: int) -> str:
        """What the person calls a seat."""
        players = len(self.agents)
        return _PLACES[players][(seat - self.seat) % players]

    def outcome(self, hand: HandResult | RivalsHand) -> str:
        if hand.contract is None or hand.bidder is None:
            calls = hand.history if isinstance(hand, HandResult) else ()
            sixes = [str(call.action) for call in calls if call.action != ACTIONS[PASS]]
            return f"Thrown in, as {spelt(sixes[-1])} is only an inkle" if sixes else "Thrown in"
        return f"{self.place(hand.bidder)} {'made' if hand.made else 'lost'} {spelt(hand.contract)}"

    def finished_hand(self, number: int) -> Game:
        """As it stood after its last move. The first is number 0."""
        return game_of(clone(self.game.finished[number]))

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
        hands_seen = len(self.game.results) + next_hand_seen
        self.game = self._earlier.pop()
        if self.duplicate:
            self.duplicate.leave_out(range(len(self.game.results), hands_seen))

    def take_help(self) -> None:
        """A hint or a stand-in's move, with which the hand is no fair test."""
        if self.duplicate:
            self.duplicate.leave_out([len(self.game.results)])

    def keep(self, path: Path | None = None, force: bool = False) -> None:
        """Choose its file: the one named, or else the one that it resumes, or else a new one."""
        if self.resumed and path in (None, self.resumed.path):
            self.path, self._written = self.resumed.path, self.resumed.content
            return
        content = self._content()
        if path is None:
            path = _write_new(content)
        else:
            with claim(path, force, instead="go on with it by --resume, name another file"):
                if (scores := path_beside(path)).exists() and not force:
                    raise FileExistsError(f"{scores} exists: name another file, or pass --force")
                write_file(path, content)
                scores.unlink(missing_ok=True)
        self.path, self._written = path, content

    def save(self) -> None:
        """Write the match if it has changed. If something else has changed its file, move on."""
        content = self._content()
        with uninterrupted():  # or our own writing could pass for somebody else's
            on_disk = self.path.read_bytes() if self.path.exists() else None
            if on_disk not in (None, self._written, content):
                self.path = _write_new(content)
            elif on_disk != content:
                write_file(self.path, content)
            self._written = content
            if self.duplicate:
                self.duplicate.save(self.path)

    def _content(self) -> bytes:
        if self.resumed is None:
            return records.dumps(self.game, self._players).encode()
        return self.resumed.extended(self.game, self._names(self.resumed.game))

    def _names(self, recorded: Game) -> Sequence[str] | None:
        """A resumed record names a seat's new player once they move, after any who moved before."""
        before, now = _moves_by_seat(recorded), _moves_by_seat(self.game)
        if recorded.names is None:
            return None if now == before else self._players
        names = list(recorded.names)
        for seat, latest in enumerate(latest_players(recorded)):
            if now[seat] > before[seat] and self._players[seat] != latest:
                earlier = names[seat] + _THEN if before[seat] else ""
                names[seat] = (earlier + self._players[seat])[-LONGEST_NAME:]
        return names


def _write_new(content: bytes) -> Path:
    """To match-1.txt, or the first such name with no file and no duplicate scores beside it."""
    numbered = (Path(f"match-{number}.txt") for number in itertools.count(1))
    free = (name for name in numbered if not path_beside(name).exists())
    path = first_free(lambda _: next(free))
    try:
        write_file(path, content)
    except OSError:
        path.unlink()
        raise
    return path


def _moves_by_seat(game: Game) -> list[int]:
    movers = [hand[0]["movers"][: hand[0]["move_count"]] for hand in records.hands_of(game)]
    return [int(n) for n in np.bincount(np.concatenate(movers), minlength=game.players)]
