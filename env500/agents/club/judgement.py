"""The numbers behind the club player's bidding. `train/tune_rules.py` fits them."""

import dataclasses

import numpy as np

from env500.engine.native import Array


@dataclasses.dataclass
class Judgement:
    """Weights are in tricks unless they say otherwise."""

    # A hand in a suit contract.
    suit_base: float = 2.14
    trump: float = 0.75
    joker: float = 0.41
    right_bower: float = 0.56
    left_bower: float = 0.21
    trump_ace: float = 0.16
    trump_king: float = -0.02
    solid_trumps: float = 0.29  # two or three of the joker and bowers
    side_ace: float = 0.44
    side_king: float = 0.14
    touching_honour: float = 0.17
    side_length: float = -0.03
    void: float = 0.32

    # A hand at no-trump.
    no_trump_base: float = 2.98
    no_trump_joker: float = 1.7
    no_trump_ace: float = 0.79
    no_trump_king: float = 0.42
    no_trump_queen: float = 0.08
    no_trump_touching: float = 0.17
    no_trump_length: float = 0.36
    unstopped_suit: float = 0.12

    # What the calls add to a contract of one's own.
    partner_same: float = 1.22
    partner_same_per_level: float = 0.44
    partner_other: float = 0.26
    partner_other_per_level: float = -0.31
    partner_no_trump: float = 0.42
    partner_suit_for_no_trump: float = 0.13
    partner_passed: float = 0.13
    opponent_same: float = -0.91
    opponent_other: float = -0.19
    opponent_passed: float = -0.16
    rebid: float = -0.3

    # Another's contract: tricks over its level, and the share of one's own strength that counts.
    partner_spare: float = 0.16
    partner_spare_per_level: float = 0.25
    support: float = 0.67
    opponent_spare: float = 1.15
    opponent_spare_per_level: float = -0.91
    defence: float = 0.92
    average_hand: float = 5.27

    # How far results stray from the estimate.
    suit_spread: float = 1.38
    no_trump_spread: float = 1.46
    spread_per_trick: float = -0.07  # strong hands have fewer ways to go wrong

    # Misère, in the units of the spread.
    misere_base: float = 0.9
    misere_danger: float = 0.31
    misere_joker: float = 0.75
    open_misere: float = 0.46
    others_misere: float = 0.46

    # In hundreds of points: what passing is worth beyond the standing bid, and taking up room.
    wait_for_partner: float = 0.9
    leave_to_opponent: float = -1.1
    partner_may_compete: float = 0.1
    pre_empt: float = -0.11

    def packed(self) -> Array:
        return np.array([dataclasses.astuple(self)], _JUDGEMENT)


_JUDGEMENT = np.dtype([(f.name, np.float64) for f in dataclasses.fields(Judgement)], align=True)
TUNED = Judgement()
