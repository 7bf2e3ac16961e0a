"""The commands that study a hand: `env500 advise`, `solve` and `replay`."""

import contextlib
import dataclasses
import itertools
import json
import sys
import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import env500
from env500.agents import load
from env500.arena.running import rules_for
from env500.cli.options import ForceOption, JsonOption, RulesOption
from env500.cli.output import print_table, printable
from env500.game import records
from env500.game.game import Game, HandResult
from env500.game.notation import ACTIONS
from env500.game.rules import rules_text
from env500.lookahead.advice import DEFAULT_SAMPLES
from env500.render.replay import is_replay
from env500.render.text import result_text
from env500.search import Verdict, review, solve_many
from env500.support.files import claim
from env500.support.stopping import interruptible


def advise(
    hand: Annotated[list[str], Argument(help="Your ten cards as dealt, such as JOKER HJ HA S6.")],
    moves: Annotated[str, Option(help="The calls, your own discards and the plays so far.")] = "",
    seat: Annotated[int | None, Option(help="Yours; by default, the one to act.")] = None,
    dealer: Annotated[int | None, Option(help="By default the last: seat 0 calls first.")] = None,
    scores: Annotated[str | None, Option(help="Team 0's, then team 1's: 450,300.")] = None,
    rules: RulesOption = None,
    kitty: Annotated[str | None, Option(help="Its three cards, if you took it.")] = None,
    open_hand: Annotated[str | None, Option(help="The cards of another's open misère.")] = None,
    goal: Annotated[str, Option(help="points on this hand, or the match.")] = "points",
    adviser: Annotated[str | None, Option(help="Whose policy to start from; natural.")] = None,
    model: Annotated[str | None, Option(help="Whom all seats play like; the adviser.")] = None,
    samples: Annotated[int, Option(help="The most deals to try a move on.")] = DEFAULT_SAMPLES,
    seed: Annotated[int, Option(help="Decides the sampled deals.")] = 0,
    beliefs: Annotated[bool, Option("--beliefs", help="Show where the unseen cards lie.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Say what each sensible call, discard or card is worth, from what one seat knows."""
    # What an agent prints goes to stderr, clear of the results.
    with contextlib.redirect_stdout(sys.stderr), contextlib.ExitStack() as opened:
        named = adviser, model
        own, agent = (None if name is None else opened.enter_context(load(name)) for name in named)
        house = rules_for([each for each in (own, agent) if each], rules)
        view = env500.position(" ".join(hand), seat, dealer, moves, scores, house, kitty, open_hand)
        asked = view, agent, seed, samples, goal.lower(), own
        advice = interruptible(env500.advise, *asked)
    if as_json:
        print(json.dumps({"rules": dataclasses.asdict(house)} | advice.to_dict()))
        return
    print(f"You are seat {view.seat}, under {rules_text(house)}.")
    print(printable(f"{view}\n\n{advice}"))
    print(f"The {samples:,} deals are worth {advice.effective_size:,.0f} independent ones.")
    if beliefs:
        print(f"\n{advice.beliefs}")


def solve(
    file: Annotated[Path, Argument(help="A record, or a hand shared from Trickster.")],
    mistakes: Annotated[bool, Option("--mistakes", help="Only moves that lost tricks.")] = False,
) -> None:
    """Review played hands with every card in sight: what each legal card would have led to."""
    number = 0
    for number, game in enumerate(records.read(file), 1):
        print(f"Game {number} is under {rules_text(game.rules)}.")
        if game.names:
            seats = (f"seat {seat} is {name}" for seat, name in enumerate(game.names))
            print(printable(f"Players: {', '.join(seats)}."))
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


def replay(
    file: Annotated[Path, Argument(help="A record, or a hand shared from Trickster.")],
    out: Annotated[Path | None, Option(help="The page to write; by default FILE.html.")] = None,
    agent: Annotated[str, Option(help="Whose probabilities to show.")] = "neural",
    game: Annotated[int, Option(min=1, max=10**9, help="Which of the file's games.")] = 1,
    browser: Annotated[bool, Option(help="From a terminal, open the page.")] = True,
    force: ForceOption = False,
) -> None:
    """Write a page that steps through a recorded game, with advice beside each move."""
    page = out or file.with_name(f"{file.name}.html")
    if page.exists() and file.exists() and page.samefile(file):
        raise FileExistsError(f"the page would replace the record {file}: name another file")
    with claim(page, force, is_replay):
        chosen = next(itertools.islice(records.read(file), game - 1, None), None)
        if chosen is None:
            raise ValueError(f"{file} has no game {game}")
        with load(agent) as adviser:
            interruptible(env500.replay, chosen, adviser).save(page)
    print(printable(f"Wrote game {game} of {file} to {page}."))
    if browser and sys.stdout.isatty():
        webbrowser.open(page.resolve().as_uri())
