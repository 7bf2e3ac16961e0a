"""The conversation with a person who plays in the terminal."""

import re
from collections.abc import Iterable

from rich.text import Text

from env500.agents import AgentError
from env500.cli.output import console, printable
from env500.game.game import Game, HandResult
from env500.game.notation import ACTIONS, NotationError, action_spelt
from env500.game.position import Move
from env500.game.refusals import by_rank
from env500.game.typed import moves_on_a_line
from env500.game.view import View
from env500.render.text import spelt
from env500.support.stopping import interruptible
from env500.table import coach
from env500.table.match import Match, agents_move, moves_due, spelt_row, winners_choice

_COLOURS = {"♠": "bold", "♣": "bold green", "♦": "bold yellow", "♥": "bold red"}
_VERDICTS = {"Us": "Your team has won.", "Them": "Your team has lost.", "You": "You have won."}
_HELP = (
    "Type a call (7h, 8 no trumps, misere, pass) or a card (jh, 10d, joker). Several discards may\n"
    "go on one line. Enter alone makes a forced move. Also: hint, undo, help, quit."
)


class Terminal:
    def __init__(self, match: Match) -> None:
        self._match, self._seat, self._who = match, match.seat, match.place
        self._screen = console()

    def run(self) -> None:
        match = self._match
        self._say(_HELP)
        try:
            while match.game.phase != "over":
                if match.awaits_agent:
                    action = interruptible(agents_move, match.game, None, match.agents)
                    self._narrate(match.play([action]))
                elif not self._take_turn():
                    break
        except (EOFError, KeyboardInterrupt):
            self._say("")
        if match.game.winner is not None:
            winner = match.sides[match.game.winner]
            self._say(_VERDICTS.get(winner, f"{winner} has won."))

    def _say(self, line: str) -> None:
        text = Text(printable(line))
        for card in re.finditer(r"\w*([♠♣♦♥])", text.plain):
            text.stylize(_COLOURS[card[1]], *card.span())
        self._screen.print(text, soft_wrap=True)

    def _sides(self, numbers: tuple[int, ...], style: str = "") -> str:
        sides = self._match.sides.items()
        return ", ".join(f"{name.lower()} {numbers[side]:{style}}" for side, name in sides)

    def _moves(self, moves: Iterable[Move]) -> str:
        return ", ".join(f"{self._who(move.seat)} {spelt(str(move.action))}" for move in moves)

    def _narrate(self, hand: Game) -> None:
        """Tell of any auction, trick or hand that the last move ended."""
        if hand.phase != "bid" and hand.history == hand.calls:
            self._say(f"\nAuction: {self._moves(hand.calls)}")
        if hand.tricks and not hand.trick:
            plays, winner = self._moves(hand.tricks[-1].plays), self._who(hand.tricks[-1].winner)
            self._say(f"Trick {len(hand.tricks)}: {plays}. {winner} won.")
        if hand.phase == "over":
            self._tell(self._match.game.results[-1])

    def _tell(self, result: HandResult) -> None:
        tricks = f" with {result.tricks} of the tricks" if result.contract else ""
        outcome = self._match.outcome(result) + tricks
        points, scores = self._sides(result.points, "+"), self._sides(result.scores)
        self._say(f"\n=== {outcome}: {points}. Score: {scores} ===")

    def _show(self, view: View) -> None:
        if view.phase == "bid":
            self._say(f"\nScore: {self._sides(view.scores)}. {self._who(view.dealer)} dealt.")
            self._say(f"Calls:  {self._moves(view.calls) or 'none yet'}")
            if choice := winners_choice(view):
                self._say(choice)
        elif view.bidder is not None:
            contract = f"{spelt(str(view.contract))} by {self._who(view.bidder).lower()}"
            self._say(f"\n{contract}. Tricks: {self._sides(view.tricks_won)}.")
        if view.phase == "discard":
            self._say(f"Kitty:  {spelt_row(view.kitty)}")
        if view.open_hand:
            self._say(f"Open:   {spelt_row(view.open_hand)}")
        if view.trick:
            self._say(f"Trick:  {self._moves(view.trick)}")
        self._say(f"Hand:   {spelt_row(view.hand)}")
        legal = [ACTIONS[action] for action in view.legal_actions()]
        if view.phase == "bid":
            legal = [ACTIONS[call] for call in by_rank(view.rules, view.legal_actions())]
        else:
            legal.sort(key=lambda play: view.hand.index(play.partition(":")[0]))
        is_free = tuple(legal) == view.hand and len(legal) > 1
        self._say(f"Legal:  {'any card' if is_free else spelt_row(legal)}")

    def _take_turn(self) -> bool:
        """Ask until the position changes. False means quit."""
        try:
            self._match.save()
        except (OSError, ValueError) as error:
            self._say(f"Not saved: {error}")
        view = self._match.game.view()
        self._show(view)
        prompt = f"discard {moves_due(view)}" if view.phase == "discard" else view.phase
        while True:
            try:
                line = input(f"{prompt}> ").strip()
            except UnicodeDecodeError:
                line = "?"
            word = line.casefold()
            if word in ("quit", "exit", "q"):
                return False
            if word in ("undo", "u") and self._match.can_undo:
                self._match.undo()
                return True
            if word in ("undo", "u"):
                self._say("There is nothing to undo.")
            elif word == "hint":
                self._hint(view)
            elif word in ("help", "?") or (not line and len(view.legal_actions()) > 1):
                self._say(_HELP)
            elif self._play(line, view):
                return True

    def _play(self, line: str, view: View) -> bool:
        """Make the line's moves, if all are legal."""
        try:
            hand = self._match.play(self._read(line, view))
        except ValueError as error:
            self._say(str(error))
            return False
        self._narrate(hand)
        return True

    def _read(self, line: str, view: View) -> list[int]:
        if not line:
            return view.legal_actions()
        if (action := action_spelt(line, view.bidding)) is not None:
            return [action]
        actions = moves_on_a_line("that line", line, view, view.phase)
        most = moves_due(view)
        if not 1 <= len(actions) <= most:
            raise NotationError(f"that line has {len(actions)} moves, and this turn has {most}")
        return actions

    def _hint(self, view: View) -> None:
        """What each move does for the match, and then the adviser's own leaning."""
        self._match.take_help()
        try:
            leaning = interruptible(coach.leanings, self._match.agents[self._seat], view)
            advice = interruptible(coach.hint, view, self._match.agents)
        except AgentError as error:
            self._say(str(error))
            return
        self._say(f"{advice.table(spelt)}\n{advice.verdict(spelt)}")
        self._say(f"Hint: {spelt_row(advice[0].moves)}. The adviser's own choice: {leaning}")
