"""The conversation with a person at the table."""

import re
import shlex
from collections.abc import Iterable, Sequence

import numpy as np
from rich.text import Text

from env500.advice import advise
from env500.agents import Agent, AgentError
from env500.agents.asking import SeatFailure, ask, ask_probabilities
from env500.agents.lookahead.models import likeness
from env500.agents.workers import interruptible, uninterrupted
from env500.cli.match_file import MatchFile
from env500.cli.output import console, printable
from env500.engine.seats import TEAMS
from env500.game import records
from env500.game.checks import IllegalActionError, NotationError
from env500.game.game import Game, HandResult
from env500.game.notation import ACTIONS, read_action
from env500.game.position import Move
from env500.game.refusals import by_rank
from env500.game.view import View, Views, clone
from env500.render.text import spelt

_COLOURS = {"♠": "bold", "♣": "bold green", "♦": "bold yellow", "♥": "bold red"}
YOU = "you"
_LONGEST_NAME = 60
_HINT_SAMPLES = 2048
_WHO = {4: ("You", "Left", "Partner", "Right"), 3: ("You", "Left", "Right")}
_HELP = (
    "Type a call (7h, 8 no trumps, misere, pass) or a card (jh, 10d, joker). Several discards may\n"
    "go on one line. Enter alone makes a forced move. Also: hint, undo, help, quit."
)


def _row(actions: Iterable[str]) -> str:
    return " ".join(map(spelt, actions))


class Sitting:
    """`agents` has one for each seat; the one in the person's own seat gives the hints."""

    def __init__(self, game: Game, seat: int, agents: Sequence[Agent], file: MatchFile) -> None:
        self._game, self._seat, self._agents, self._file = game, seat, agents, file
        self._earlier: list[Game] = []
        self._screen = console()

    def run(self) -> None:
        self._say(_HELP)
        try:
            while self._game.phase != "over":
                if self._game.seat != self._seat:
                    self._move(self._agents_move())
                    continue
                self._save()
                if not self._take_turn():
                    break
        except (EOFError, KeyboardInterrupt):
            self._say("")
        finally:
            self._leave()

    def _say(self, line: str) -> None:
        text = Text(printable(line))
        for card in re.finditer(r"\w*([♠♣♦♥])", text.plain):
            text.stylize(_COLOURS[card[1]], *card.span())
        self._screen.print(text, soft_wrap=True)

    def _who(self, seat: int) -> str:
        players = self._game.rules.players
        return _WHO[players][(seat - self._seat) % players]

    def _sides(self, numbers: tuple[int, ...], style: str = "") -> str:
        names = ("us", "them") if len(numbers) == TEAMS else ("you", "left", "right")
        turned = (numbers[(self._seat + steps) % len(numbers)] for steps in range(len(numbers)))
        return ", ".join(f"{name} {n:{style}}" for name, n in zip(names, turned, strict=True))

    def _moves(self, moves: Iterable[Move]) -> str:
        return ", ".join(f"{self._who(move.seat)} {spelt(str(move.action))}" for move in moves)

    def _agents_move(self) -> int:
        agent = self._agents[self._game.view().seat]
        try:
            with interruptible(ask) as think:
                return int(think(agent, self._game._packed, np.zeros(1, np.int64), None)[0])
        except SeatFailure as failure:  # its own message would show the agent's cards
            cause = failure.cause if failure.__cause__ else "it made an illegal move"
            raise AgentError(f"agent {agent.name} failed: {cause}") from None

    def _move(self, action: int) -> None:
        """Make a move, and tell of any auction, trick or hand that it ends."""
        before, hand = self._game.phase, Game._of(clone(self._game._packed), max_hands=1)
        after = self._game.copy()  # so that Ctrl-C never finds a move half made
        after.play(action)
        self._game = after
        hand.play(action)  # unlike the match, it stays on this hand
        if before == "bid" and hand.phase != "bid":
            self._say(f"\nAuction: {self._moves(hand.calls)}")
        if before == "play" and not hand.trick:
            plays, winner = self._moves(hand.tricks[-1].plays), self._who(hand.tricks[-1].winner)
            self._say(f"Trick {len(hand.tricks)}: {plays}. {winner} won.")
        if hand.phase == "over":
            self._tell(hand.results[-1])

    def _tell(self, result: HandResult) -> None:
        outcome = "Thrown in"
        if result.contract and result.bidder is not None:
            outcome = f"{self._who(result.bidder)} {'made' if result.made else 'lost'} "
            outcome += f"{spelt(result.contract)} with {result.tricks} of the tricks"
        points, scores = self._sides(result.points, "+"), self._sides(result.scores)
        self._say(f"\n=== {outcome}: {points}. Score: {scores} ===")

    def _show(self, view: View) -> None:
        if view.phase == "bid":
            self._say(f"\nScore: {self._sides(view.scores)}. {self._who(view.dealer)} dealt.")
            self._say(f"Calls:  {self._moves(view.calls) or 'none yet'}")
        elif view.bidder is not None:
            contract = f"{spelt(str(view.contract))} by {self._who(view.bidder).lower()}"
            self._say(f"\n{contract}. Tricks: {self._sides(view.tricks_won)}.")
        if view.phase == "discard":
            self._say(f"Kitty:  {_row(view.kitty)}")
        if view.open_hand:
            self._say(f"Open:   {_row(view.open_hand)}")
        if view.trick:
            self._say(f"Trick:  {self._moves(view.trick)}")
        self._say(f"Hand:   {_row(view.hand)}")
        legal = [ACTIONS[action] for action in view.legal_actions()]
        if view.phase == "bid":
            legal = [ACTIONS[call] for call in by_rank(view.rules, view.legal_actions())]
        else:
            legal.sort(key=lambda play: view.hand.index(play.partition(":")[0]))
        self._say(
            f"Legal:  {'any card' if tuple(legal) == view.hand and len(legal) > 1 else _row(legal)}"
        )

    def _take_turn(self) -> bool:
        """Ask until the position changes. False means quit."""
        view = self._game.view()
        self._show(view)
        prompt = f"discard {3 - len(view.discards)}" if view.phase == "discard" else view.phase
        while True:
            try:
                line = input(f"{prompt}> ").strip()
            except UnicodeDecodeError:
                line = "?"
            word = line.casefold()
            if word in ("quit", "exit", "q"):
                return False
            if word in ("undo", "u") and self._earlier:
                self._game = self._earlier.pop()
                return True
            if word in ("undo", "u"):
                self._say("There is nothing to undo.")
            elif word == "hint":
                self._hint(view)
            elif word in ("help", "?") or (not line and len(view.legal_actions()) > 1):
                self._say(_HELP)
            elif actions := self._read(line, view):
                self._earlier.append(self._game.copy())
                for action in actions:
                    self._move(action)
                return True

    def _read(self, line: str, view: View) -> list[int]:
        """The line's moves, if all are legal."""
        if not line:
            return view.legal_actions()
        try:
            try:
                actions = [read_action(line, view.phase == "bid")]
            except NotationError:
                cards = re.findall(r"[^\s,]+", line)
                if view.phase != "discard" or not 1 < len(cards) <= 3 - len(view.discards):
                    raise
                actions = [read_action(card, bidding=False) for card in cards]
            trial = self._game.copy()
            for action in actions:
                trial.play(action)
        except (IllegalActionError, NotationError) as error:
            self._say(str(error))
            return []
        return actions

    def _hint(self, view: View) -> None:
        """What each move does for the match, and then the adviser's own leaning."""
        adviser = self._agents[self._seat]
        try:
            with interruptible(ask_probabilities) as think:
                chances = think(adviser, Views([view]))[0]
            with interruptible(advise) as think:
                advice = think(view, likeness(self._agents), None, _HINT_SAMPLES, "match")
        except AgentError as error:
            self._say(str(error))
            return
        likely = [a for a in (-chances).argsort(kind="stable")[:4].tolist() if chances[a] >= 0.02]
        leaning = ", ".join(f"{spelt(ACTIONS[action])} {chances[action]:.0%}" for action in likely)
        self._say(f"{advice._table(spelt)}\n{advice._verdict(spelt)}")
        self._say(f"Hint: {_row(advice[0].moves)}. The adviser's own choice: {leaning}")

    def _save(self) -> bool:
        names = [printable(agent.name)[-_LONGEST_NAME:] for agent in self._agents]
        names[self._seat] = YOU
        played = bool(self._earlier) or self._game.phase == "over"
        try:
            with uninterrupted():  # or our own writing could pass for somebody else's
                self._file.save(self._game, self._game.names or names, played)
        except (OSError, ValueError) as error:
            self._say(f"Not saved: {error}")
            return False
        return True

    def _verdict(self, winner: int) -> str:
        if self._game.rules.sides == TEAMS:
            return "Your team has won." if winner == self._seat % TEAMS else "Your team has lost."
        return "You have won." if winner == self._seat else f"{self._who(winner)} has won."

    def _leave(self) -> None:
        if (winner := self._game.winner) is not None:
            self._say(self._verdict(winner))
        if not self._save():
            self._say(f"Copy this record to keep the match:\n{records.dumps(self._game)}")
            return
        name = shlex.quote(str(self._file.path))
        going_on = f"play --resume {name}{f' --seat {self._seat}' if self._seat else ''}"
        self._say(
            f"Saved. Next: env500 {f'replay {name}' if self._game.phase == 'over' else going_on}"
        )
