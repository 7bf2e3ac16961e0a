"""The whole of `rules`."""

import dataclasses

from env500.agents.base import Agent, CompiledAgent
from env500.agents.players.rules.bidding import choose_call, judgement_for
from env500.agents.players.rules.cardplay import choose_card
from env500.agents.players.rules.judgement import TUNED, Judgement
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.engine.state import BID
from env500.support.checks import real, shown

_FURTHEST = 10  # tricks


@batch_kernel
def choose_all(views: Array, actions: Array, judgements: Array) -> None:
    for row in range(len(views)):
        view = views[row]
        if view.phase == BID:
            actions[row] = choose_call(judgement_for(judgements, view.rules), view)
        else:
            actions[row] = choose_card(view)


def rules_player(name: str = "rules", judgement: Judgement = TUNED) -> Agent:
    return CompiledAgent(name, choose_all, judgement.packed())


def optimist(tricks: float = 0.0, misere: float | None = None) -> Agent:
    """`rules`, misjudging every hand of its own. `cautious` is -0.8, and `aggressive` 0.8.

    Args:
        tricks: added to its count of tricks in each strain.
        misere: added to how safe it thinks a misère, where 0.8 turns an even chance into 80%.
            By default it is the same number.
    """
    misere = tricks if misere is None else misere
    for name, shift in (("tricks", tricks), ("misere", misere)):
        if not abs(real(name, shift)) <= _FURTHEST:
            raise ValueError(f"{name} must be from -{_FURTHEST} to {_FURTHEST}, not {shown(shift)}")
    shifted = dataclasses.replace(
        TUNED,
        suit_base=TUNED.suit_base + tricks,
        no_trump_base=TUNED.no_trump_base + tricks,
        misere_base=TUNED.misere_base + misere,
    )
    return rules_player(f"optimist({tricks:g}, {misere:g})", shifted)
