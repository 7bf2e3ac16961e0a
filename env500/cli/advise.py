"""`env500 advise`."""

import contextlib
import json
import sys
from typing import Annotated

from typer import Argument, Option

import env500
from env500.cli.options import RulesOption
from env500.cli.output import printable
from env500.lookahead.advice import DEFAULT_SAMPLES
from env500.support.stopping import interruptible


def advise(
    hand: Annotated[list[str], Argument(help="Your ten cards as dealt, such as JOKER HJ HA S6.")],
    moves: Annotated[str, Option(help="The calls, your own discards and the plays so far.")] = "",
    seat: Annotated[int | None, Option(help="Yours; by default, the one to act.")] = None,
    dealer: Annotated[
        int | None, Option(help="By default the last, so seat 0 calls first.")
    ] = None,
    scores: Annotated[str | None, Option(help="Team 0's, then team 1's: 450,300.")] = None,
    rules: RulesOption = "australian",
    kitty: Annotated[str | None, Option(help="Its three cards, if you took it.")] = None,
    open_hand: Annotated[str | None, Option(help="The cards of another's open misère.")] = None,
    goal: Annotated[str, Option(help="points on this hand, or the match.")] = "points",
    model: Annotated[str, Option(help="The agent that all seats play like.")] = "rules",
    samples: Annotated[int, Option(help="The most deals to try a move on.")] = DEFAULT_SAMPLES,
    seed: Annotated[int, Option(help="Decides the sampled deals.")] = 0,
    beliefs: Annotated[bool, Option("--beliefs", help="Show where the unseen cards lie.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say what each sensible call, discard or card is worth, from what one seat knows."""
    view = env500.position(" ".join(hand), seat, dealer, moves, scores, rules, kitty, open_hand)
    # What an agent prints goes to stderr, clear of the results.
    with contextlib.redirect_stdout(sys.stderr):
        advice = interruptible(env500.advise, view, model, seed, samples, goal.lower())
    if as_json:
        print(json.dumps(advice.to_dict()))
        return
    print(f"You are seat {view.seat}.")
    print(printable(f"{view}\n\n{advice}"))
    print(f"The {samples:,} deals are worth {advice.effective_size:,.0f} independent ones.")
    if beliefs:
        print(f"\n{advice.beliefs}")
