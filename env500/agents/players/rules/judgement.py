"""The numbers behind the bidding of `rules`. `train/tune_rules.py` fits them."""

import dataclasses

import numpy as np

from env500.engine.native import Array


@dataclasses.dataclass
class Judgement:
    """For four players who may bid again. Weights are in tricks unless they say otherwise."""

    # A hand in a suit contract.
    suit_base: float = 1.92
    trump: float = 0.77
    joker: float = 0.33
    right_bower: float = 0.54
    left_bower: float = 0.23
    trump_ace: float = 0.17
    trump_king: float = 0.04
    solid_trumps: float = 0.25  # two or three of the joker and bowers
    side_ace: float = 0.43
    side_king: float = 0.06
    touching_honour: float = 0.35
    side_length: float = -0.05
    void: float = 0.24

    # A hand at no-trump.
    no_trump_base: float = 3.08
    no_trump_joker: float = 1.76
    no_trump_ace: float = 0.75
    no_trump_king: float = 0.3
    no_trump_queen: float = 0.03
    no_trump_touching: float = 0.24
    no_trump_length: float = 0.38
    unstopped_suit: float = 0.0

    # What the calls add to a contract of one's own.
    partner_same: float = 1.4
    partner_same_per_level: float = 0.68
    partner_other: float = 0.26
    partner_other_per_level: float = -0.29
    partner_no_trump: float = 0.59
    partner_suit_for_no_trump: float = 0.21
    partner_passed: float = 0.19
    opponent_same: float = -1.0
    opponent_other: float = -0.21
    opponent_passed: float = -0.16
    rebid: float = -0.68

    # Another's contract: tricks over its level, and the share of one's own strength that counts.
    partner_spare: float = 0.28
    partner_spare_per_level: float = 0.49
    support: float = 0.55
    opponent_spare: float = 1.1
    opponent_spare_per_level: float = -1.06
    defence: float = 0.95
    average_hand: float = 5.21

    # How far results stray from the estimate.
    suit_spread: float = 1.31
    no_trump_spread: float = 1.41
    spread_per_trick: float = -0.09  # strong hands have fewer ways to go wrong

    # Misère, in the units of the spread.
    misere_base: float = 0.85
    misere_danger: float = 0.27
    misere_joker: float = 0.87
    open_misere: float = 0.39
    others_misere: float = 0.42

    # In hundreds of points: what passing is worth beyond the standing bid, and taking up room.
    wait_for_partner: float = 0.58
    leave_to_opponent: float = -1.22
    partner_may_compete: float = 0.17
    pre_empt: float = -0.09

    def packed(self) -> Array:
        """A row for each of `TABLES`. Where it differs from `TUNED`, it does so at them all."""
        own, tuned = _weights(self), _weights(TUNED)
        rows = [tuple(own + (_weights(table) - tuned)) for table in TABLES]
        return np.array(rows, _JUDGEMENT)


def _weights(judgement: Judgement) -> Array:
    return np.array(list(vars(judgement).values()))


_JUDGEMENT = np.dtype([(f.name, np.float64) for f in dataclasses.fields(Judgement)], align=True)
TUNED = Judgement()
FOR_ONE_ROUND = Judgement(
    suit_base=2.06,
    trump=0.79,
    joker=0.3,
    right_bower=0.63,
    left_bower=0.24,
    trump_ace=0.2,
    trump_king=-0.01,
    solid_trumps=0.24,
    side_ace=0.47,
    touching_honour=0.38,
    side_length=-0.03,
    void=0.31,
    no_trump_base=3.04,
    no_trump_joker=1.73,
    no_trump_ace=0.89,
    no_trump_king=0.31,
    no_trump_queen=0.13,
    no_trump_touching=0.26,
    no_trump_length=0.4,
    unstopped_suit=0.03,
    partner_same=1.46,
    partner_same_per_level=0.85,
    partner_other=0.21,
    partner_other_per_level=-0.23,
    partner_suit_for_no_trump=0.23,
    partner_passed=0.15,
    opponent_same=-0.93,
    opponent_other=-0.25,
    opponent_passed=-0.17,
    partner_spare=0.27,
    partner_spare_per_level=0.48,
    support=0.59,
    opponent_spare=1.12,
    opponent_spare_per_level=-0.91,
    defence=1.01,
    average_hand=5.26,
    suit_spread=1.13,
    no_trump_spread=1.37,
    spread_per_trick=-0.07,
    misere_base=0.89,
    misere_danger=0.25,
    misere_joker=0.83,
    open_misere=0.34,
    others_misere=0.4,
    wait_for_partner=0.56,
    leave_to_opponent=-1.14,
    partner_may_compete=0.29,
    pre_empt=-0.01,
)
FOR_THREE = Judgement(
    suit_base=1.94,
    trump=0.71,
    joker=0.42,
    right_bower=0.43,
    left_bower=0.2,
    trump_ace=0.07,
    trump_king=-0.08,
    solid_trumps=0.37,
    side_ace=0.45,
    side_king=0.02,
    touching_honour=0.31,
    side_length=-0.02,
    void=0.36,
    no_trump_base=2.98,
    no_trump_joker=1.62,
    no_trump_ace=0.68,
    no_trump_king=0.19,
    no_trump_queen=-0.02,
    no_trump_touching=0.28,
    no_trump_length=0.44,
    unstopped_suit=-0.12,
    opponent_other=-0.54,
    opponent_passed=-0.15,
    opponent_spare=0.88,
    defence=0.99,
    average_hand=5.0,
    suit_spread=1.15,
    no_trump_spread=1.32,
    spread_per_trick=-0.07,
    misere_base=0.2,
    misere_danger=0.33,
    misere_joker=0.82,
    open_misere=0.55,
    others_misere=0.39,
    leave_to_opponent=-1.17,
    pre_empt=-0.08,
)
TABLES = (TUNED, FOR_ONE_ROUND, FOR_THREE)
