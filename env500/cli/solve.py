"""`env500 solve`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from env500.cli.output import print_table
from env500.game import records
from env500.game.game import Game, HandResult
from env500.game.notation import ACTIONS
from env500.render.text import result_text
from env500.search import Verdict, review, solve_many


def solve(
    file: Annotated[Path, Argument(help="A record of hands or matches.")],
    mistakes: Annotated[
        bool, Option("--mistakes", help="Show only moves that lost tricks.")
    ] = False,
) -> None:
    """Review played hands with every card in sight: what each legal card would have led to."""
    number = 0
    for number, game in enumerate(records.read(file), 1):
        for count, result in enumerate(game.results, 1):
            _print_hand(f"Game {number}, hand {count}: {result_text(result)}", result, mistakes)
        if game.phase in ("discard", "play"):
            heading = f"Game {number}, hand in progress: {game.contract} by seat {game.bidder}"
            _print_hand(heading, game, mistakes)
            row = solve_many([game])[0].tolist()
            options = _options({ACTIONS[action]: row[action] for action in game.legal_actions()})
            print(f"Seat {game.seat} to {game.phase}: {options}")
        elif game.phase == "bid" and not game.results:
            raise ValueError(f"{file}, game {number}: there is nothing to solve during the auction")
    if not number:
        raise ValueError(f"there is no record in {file}")


def _print_hand(heading: str, hand: HandResult | Game, mistakes: bool) -> None:
    verdicts = review(hand)
    rows = [_row(verdict) for verdict in verdicts if verdict.lost or not mistakes]
    if rows:
        print_table(heading, ["trick", "seat", "played", "lost", "bidder's final tricks"], rows)
    else:
        print(f"\n{heading}")
    if verdicts:
        ideal = verdicts[0].results[verdicts[0].best[0]]
        lost = [sum(v.lost for v in verdicts if v.seat == seat) for seat in range(4)]
        by_seat = ", ".join(f"seat {seat} lost {n}" for seat, n in enumerate(lost) if n)
        print(f"Perfect play gives the bidder {ideal}; {by_seat or 'nobody lost a trick'}.")


def _row(verdict: Verdict) -> list[str]:
    cells = (verdict.trick or "kitty", verdict.seat, verdict.action, verdict.lost or "")
    return [*map(str, cells), _options(verdict.results)]


def _options(results: dict[str, int]) -> str:
    groups = {
        tricks: " ".join(card for card, result in results.items() if result == tricks)
        for tricks in sorted(set(results.values()), reverse=True)
    }
    return " | ".join(f"{cards}: {tricks}" for tricks, cards in groups.items())
