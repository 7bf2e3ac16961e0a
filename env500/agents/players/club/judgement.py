"""The numbers behind the bidding of `rules`. `train/tune_rules.py` fits them."""

import dataclasses

import numpy as np

from env500.engine.native import Array


@dataclasses.dataclass
class Judgement:
    """Weights are in tricks unless they say otherwise."""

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
        return np.array([dataclasses.astuple(self)], _JUDGEMENT)


_JUDGEMENT = np.dtype([(f.name, np.float64) for f in dataclasses.fields(Judgement)], align=True)
TUNED = Judgement()
