import numpy as np
import pytest

from env500 import ACTIONS, OBSERVATION_SIZE, OBSERVATION_SLICES, Game, Rules, decode_observation
from tests.helpers import in_play, make_deal, play, referee_for, steered_positions
from tests.referee import VALUES, card_of

RELATIVE = ("me", "left", "partner", "right")
SUIT_WORDS = {"S": "spades", "C": "clubs", "D": "diamonds", "H": "hearts"}
NO_LIMITS = Rules(back_door=False, must_bid_to_win=True)


def known_to(referee, me):
    """What `decode_observation` should say, worked out from the referee alone."""

    def relative(seat):
        return None if seat is None else RELATIVE[(seat - me) % 4]

    def ordered(names):
        return sorted(names, key=ACTIONS.index)

    def by_seat(moves):
        return {relative(s): ordered(card_of(a) for m, a in moves if m == s) for s in range(4)}

    trick = [card_of(action) for _, action in referee.trick] + [None] * 3
    leader = referee.trick[0][0] if referee.trick else referee.seat
    us, them = me % 2, 1 - me % 2
    return {
        "hand": ordered(referee.hands[me]),
        "discards": ordered(referee.discards if me == referee.bidder else []),
        "open_hand": ordered(referee.open_hand() or []),
        "trumps": ordered(referee.trumps()),
        "trick": dict(zip(("first", "second", "third"), trick, strict=False)),
        "played": by_seat(referee.plays),
        "calls": by_seat(referee.calls),
        "voids": {
            relative(seat): [word for suit, word in SUIT_WORDS.items() if suit in voids]
            for seat, voids in enumerate(referee.voids)
        },
        "contract": referee.contract,
        "bidder": relative(referee.bidder),
        "dealer": relative(referee.dealer),
        "to_act": relative(referee.seat),
        "leader": relative(leader) if referee.phase == "play" else None,
        "led_suit": SUIT_WORDS[referee.suit_led()] if referee.trick else None,
        "phase": referee.phase,
        "tricks": {"us": sum(referee.tricks[us::2]), "them": sum(referee.tricks[them::2])},
        "score": {"us": referee.scores[us], "them": referee.scores[them]},
    }


def test_decoded_observation_is_what_the_referee_knows():
    for game in steered_positions(seed=5, count=300):
        referee = referee_for(game)
        for seat in range(4):
            assert decode_observation(game.view(seat).observation) == known_to(referee, seat)


def test_slices_tile_one_int8_vector():
    observation = Game().view().observation
    assert (observation.dtype, observation.shape) == (np.int8, (OBSERVATION_SIZE,))
    places = np.arange(OBSERVATION_SIZE)
    assert np.array_equal(np.concatenate([places[s] for s in OBSERVATION_SLICES.values()]), places)


def test_observation_tells_defenders_from_bidders():
    game = in_play("7H")
    bidders = [decode_observation(game.view(seat).observation)["bidder"] for seat in range(4)]
    assert bidders == ["me", "right", "partner", "left"]


def test_turning_the_table_leaves_the_observation_unchanged():
    deal = make_deal()
    turned = type(deal)(deal.hands[-1:] + deal.hands[:-1], deal.kitty, dealer=0)
    game, other = in_play("7H", deal, scores=(40, 90)), in_play("7H", turned, scores=(90, 40))
    for seat in range(4):
        assert np.array_equal(game.view(seat).observation, other.view((seat + 1) % 4).observation)


def test_two_different_bids_never_give_the_same_observation():
    def seen(bid):
        calls = f"7S {bid}" if "MISERE" in bid else f"PASS {bid}"
        return play(Game(seed=0, deal=make_deal()), calls).view(2).observation

    contracts = {seen(bid)[OBSERVATION_SLICES["contract"]].tobytes() for bid in VALUES}
    assert len(contracts) == len(VALUES)


@pytest.mark.parametrize("team", [0, 1])
def test_two_different_scores_never_give_the_same_observation(team):
    for score in [*range(-1500, 1510, 10), -100_000, -99_990, 99_990, 100_000]:
        game = Game(NO_LIMITS, seed=0, scores=(0, score) if team else (score, 0))
        assert decode_observation(game.view(team).observation)["score"] == {"us": score, "them": 0}


@pytest.mark.parametrize(
    ("observation", "cause"),
    [(np.zeros(5), "has shape"), (np.full(OBSERVATION_SIZE, 2), "only 0 and 1")],
)
def test_decoder_refuses_what_is_no_observation(observation, cause):
    with pytest.raises(ValueError, match=cause):
        decode_observation(observation)
