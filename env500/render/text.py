"""Cards, hands and names as plain text."""

from collections.abc import Callable, Iterable

from env500.engine.actions import CALLS
from env500.engine.seats import SEATS
from env500.game.game import Game, HandResult
from env500.game.notation import ACTIONS
from env500.game.position import Move, Position
from env500.game.rules import side_name
from env500.game.view import View

SYMBOLS = {"S": "♠", "C": "♣", "D": "♦", "H": "♥"}


def escaped(text: str) -> str:
    """One line that may hold names, with its control characters spelled out as Python does."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def printable(text: str) -> str:
    """Lines with no control characters left that a terminal would obey."""
    return "\n".join(map(escaped, text.split("\n")))


def spelt(action: str) -> str:
    """An action as players write it: 10♦, 7♥, open misère."""
    if action.startswith("JOKER"):
        return "Joker" + (f" as {SYMBOLS[action[-1]]}" if ":" in action else "")
    if ACTIONS.index(action) >= CALLS:
        return action[1].replace("T", "10") + SYMBOLS[action[0]]
    if action[0].isdigit():
        return action[:-1] + SYMBOLS.get(action[-1], action[-1])
    return action.lower().replace("_", " ").replace("misere", "misère")


def game_text(game: Game) -> str:
    """The table with every hand open."""
    lines = [_heading(game)]
    if game.results:
        lines.append(f"Last hand   {result_text(game.results[-1])}")
    lines += [_hand_line(seat, hand, game.seat) for seat, hand in enumerate(game.hands)]
    if game.phase == "bid":
        lines.append(f"Kitty       {' '.join(game.deal.kitty)}")
    return "\n".join(lines + _progress(game, game.discards))


def view_text(view: View) -> str:
    """The table as one seat knows it."""
    lines = [_heading(view), _hand_line(view.seat, view.hand, view.to_act)]
    if view.open_hand and view.bidder is not None:
        lines.append(_hand_line(view.bidder, view.open_hand, view.to_act))
    return "\n".join(lines + _progress(view, view.discards))


def result_text(result: HandResult, spell: Callable[[str], str] = str) -> str:
    if result.contract is None:
        return "thrown in"
    outcome = "made" if result.made else "set"
    tricks = f"{result.tricks} trick{'' if result.tricks == 1 else 's'}"
    points = " / ".join(f"{points:+}" for points in result.points)
    return f"{spell(result.contract)} by seat {result.bidder}, {outcome} with {tricks}: {points}"


def _by_side(position: Position, numbers: tuple[int, ...], link: str) -> str:
    return ", ".join(f"{side_name(position.rules, s)}{link} {n}" for s, n in enumerate(numbers))


def _heading(position: Position) -> str:
    status = f"seat {position.dealer} dealt"
    if position.winner is not None:
        status = f"{side_name(position.rules, position.winner)} has won"
    return f"Score       {_by_side(position, position.scores, ':')} ({status})"


def _hand_line(seat: int, hand: Iterable[str], to_act: int | None) -> str:
    return f"Seat {seat}    {'>' if seat == to_act else ' '} {' '.join(hand)}".rstrip()


def _moves(moves: Iterable[Move]) -> str:
    return "  ".join(f"{move.seat}:{move.action}" for move in moves)


def _progress(position: Position, discards: tuple[str, ...]) -> list[str]:
    lines = []
    for start in range(0, len(position.calls), 2 * SEATS):
        label = "" if start else "Auction"
        lines.append(f"{label:<12}{_moves(position.calls[start : start + 2 * SEATS])}")
    if position.contract and position.phase != "bid":
        tricks = _by_side(position, position.tricks_won, " has")
        contract = f"{position.contract} by seat {position.bidder}"
        lines.append(f"Contract    {contract} (tricks: {tricks})")
    if discards:
        lines.append(f"Discards    {' '.join(discards)}")
    if position.tricks:
        last = position.tricks[-1]
        lines.append(f"Last trick  {_moves(last.plays)} (won by seat {last.winner})")
    if position.trick:
        lines.append(f"Trick       {_moves(position.trick)}")
    return lines
