"""The parts of `"neural-1"`, put together."""

import dataclasses

from env500.encodings.encoding import Encoding
from env500.encodings.feature import Feature
from env500.encodings.hidden import OTHER_HANDS, as_cards
from env500.encodings.kernels import Kernels
from env500.encodings.roles import OTHER_HANDS_BY_ROLE, read_hidden
from env500.engine.cards import CARDS
from env500.legacy.neural_1 import auction, play
from env500.legacy.neural_1.reading import NTH_LEGAL, read_view
from env500.legacy.neural_1.terms import TERMS

_HIDDEN = (
    Feature(
        "kitty", CARDS, "the kitty", lambda seen: seen.state.kitty, read=as_cards, phase="bidding"
    ),
    dataclasses.replace(OTHER_HANDS, phase="bidding"),
    dataclasses.replace(OTHER_HANDS_BY_ROLE, name="other_hands_by_role", phase="play"),
)
_FEATURES = (*auction.FEATURES, *play.FEATURES, TERMS)

NEURAL_1 = Encoding._of(
    "neural-1",
    Kernels(
        "neural_1", _FEATURES, NTH_LEGAL, __file__, read_view, auction.ARGUMENTS | play.ARGUMENTS
    ),
    Kernels("neural_1_hidden", _HIDDEN, NTH_LEGAL, __file__, read_hidden),
    dtype="uint8",
    only_four=True,
)
