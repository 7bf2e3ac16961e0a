"""What is worth trying in a position. A plan is one move, or all the discards that are left."""

import itertools

from env500.engine.actions import FIRST_CARD, MISERE
from env500.engine.cards import BY_DEPTH, KITTY_SIZE
from env500.game.view import View

Plan = tuple[int, ...]


def plans_for(view: View) -> list[Plan]:
    if view.phase != "discard":
        return [(action,) for action in view.legal_actions()]
    record = view._record
    hand, from_the_top = int(record["hands"][view.seat]), record["contract"] >= MISERE
    suits = [
        [FIRST_CARD + card for card in suit if card >= 0 and (hand >> card) & 1]
        for suit in BY_DEPTH[record["trump"]].tolist()
    ]
    suits = [suit if from_the_top else suit[::-1] for suit in suits]
    # Within a suit the least wanted cards go first, so only the number from each is a choice.
    wanted, plans = KITTY_SIZE - len(view.discards), []
    for chosen in itertools.combinations_with_replacement(range(len(suits)), wanted):
        plan = [card for n, suit in enumerate(suits) for card in suit[: chosen.count(n)]]
        if len(plan) == wanted:
            plans.append(tuple(sorted(plan)))
    return plans
