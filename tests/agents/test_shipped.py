"""What a player expects of the shipped agents. Each position stands for its kind."""

import functools
import itertools
import random

import numpy as np
import pytest

from env500 import ACTIONS, BatchEnv, Scenario, Views, agents, position, search
from env500.arena import compare, meanings
from env500.lookahead import champion
from env500.lookahead.race import Budget
from tests.agents.positions import KINDS, PACK, after, share_right, trumps


def soak(*cases):
    return [pytest.param(case, marks=pytest.mark.soak) for case in cases]


load = functools.cache(agents.load)
TOSS_UP = 0.3  # tricks, or the three points that `champion` does not search on for
every_agent = pytest.mark.parametrize("name", ["neural", "natural", "champion"])


def calls(name, views):
    return [ACTIONS[action] for action in load(name).act(Views(views))]


def hands(seed, count, make):
    rng = random.Random(seed)
    suits = itertools.islice(itertools.cycle("SCDH"), count)
    return [(suit, " ".join(make(rng, suit))) for suit in suits]


def sure_tricks(rng, suit):
    return trumps(suit)[:5] + rng.sample(trumps(suit)[5:], 5)


def near_lay_down(rng, suit):
    aces = [f"{other}A" for other in "SCDH" if other != suit]
    return trumps(suit)[:4] + rng.sample(trumps(suit)[4:], 3) + aces


def support_with_the_joker(rng, suit):
    others = [card for card in PACK if card not in trumps(suit)]
    return ["JOKER", *rng.sample(trumps(suit)[3:], 5), *rng.sample(others, 4)]


@every_agent
def test_ten_sure_trumps_are_bid_so_that_they_win_the_match(name):
    cases = [("H", "JOKER HJ DJ HA HK HQ HT H9 H8 H7"), *hands(1, 8, sure_tricks)]
    found = calls(name, [position(hand, moves="P P P", scores=(100, 400)) for _, hand in cases])
    assert found[0][-1] == "H"
    # The joker, ace and king draw the suit, so nine tricks are just as sure without trumps.
    as_sure = ("6NT", "7NT", "8NT", "9NT")
    for call, (suit, _) in zip(found, cases, strict=True):
        assert call.lstrip("0123456789") == suit or call in as_sure


@every_agent
def test_a_near_lay_down_is_bid_to_nine_or_ten(name):
    cases = [("H", "JOKER HJ DJ HA H6 H5 H4 SA CA DA"), *hands(2, 8, near_lay_down)]
    found = calls(name, [position(hand, moves="P P P") for _, hand in cases])
    assert {call.rstrip("SCDHNT") for call in found} <= {"9", "10"}


@pytest.mark.parametrize("kind", KINDS[:4], ids=lambda kind: kind.__name__)
def test_natural_gets_nine_in_ten_of_each_kind_of_call_right(kind):
    assert share_right(load("natural"), kind, 80) >= 0.9


@pytest.mark.parametrize("name", ["natural", "champion"])
@pytest.mark.parametrize(
    ("hand", "moves", "right"),
    [
        ("JOKER HJ DJ HA HK HQ HT H9 SA CA", "6NT P 7H P", {"10H", "10NT"}),
        ("JOKER HJ DJ HA HK HQ HT H9 CA DA", "6H 6NT", {"7H", "8H", "9H", "10H", "10NT"}),
        ("JOKER HJ DJ HA H6 H5 H4 SA CA DA", "7S 10C P", {"10H"}),
    ],
)
def test_a_hand_that_is_worth_ten(name, hand, moves, right):
    assert calls(name, [position(hand, moves=moves)])[0] in right


def test_champion_puts_a_high_kitty_back_in_misere():
    game = after(
        "7S MISERE P P P",
        ["S5", "S6", "S7", "C5", "C6", "C7", "D4", "D5", "H4", "H5"],
        "JOKER SA HA",
    )
    for _ in range(3):
        game.play(load("champion").choose(game.view()))
    assert set(game.discards) == {"JOKER", "SA", "HA"}


def test_natural_does_not_signal_to_a_partner_who_has_passed():
    first, third = (
        meanings("natural", seat=seat, opponents="always_pass", deals=20_000).cards[0].calls
        for seat in (0, 2)
    )
    assert first["6NT"].share > 0.03
    assert "6NT" not in third or third["6NT"].share < first["6NT"].share / 4


def test_natural_raises_partner_and_never_pulls_to_no_trump():
    view = position("JOKER SA SJ S7 HQ DK DQ D9 D7 D4", moves="6NT P 7D P")
    assert calls("natural", [view])[0] in ("8D", "9D")
    cases = hands(3, 200, support_with_the_joker)
    found = calls("natural", [position(hand, moves=f"6NT P 7{suit} P") for suit, hand in cases])
    assert np.mean([call[-1] == suit for call, (suit, _) in zip(found, cases, strict=True)]) > 0.9
    assert not any(call.endswith("NT") for call in found)


@pytest.mark.parametrize("name", ["natural", "conventions"])
def test_opening_bids_mean_what_they_say(name):
    assert calls(name, [position("S9 S8 S7 DJ D9 D6 HA H8 H7 H6")])[0][-1] != "C"
    batch = BatchEnv(3000, seed=4)
    batch.reset()
    openings = list(zip(calls(name, batch.views()), batch.views(), strict=True))
    suits = [(call[-1], view.hand) for call, view in openings if call[:-1].isdigit()]
    assert np.mean([len({*trumps(suit)} & {*hand}) >= 3 for suit, hand in suits]) >= 0.97
    assert np.mean(["JOKER" in view.hand for call, view in openings if call == "6NT"]) >= 0.9


def ninth_leads(count, seed, fits):
    """Games in no-trump with a seat on lead to the ninth trick, in which it can matter."""
    scenario, player = Scenario(calls="6NT P P P"), load("rules")
    batch = BatchEnv(count, seed=seed, scenario=scenario, episode="hand", encoding="cards")
    batch.reset()
    rng = np.random.default_rng(seed)
    for _ in range(3 + 8 * 4):  # the joker is often held back, as a careful player would
        actions, masks = player.act(batch.views()), batch.views().action_mask
        masks[:, 70:] = 0
        is_held = (actions >= 70) & masks.any(axis=1) & (np.arange(count) % 2 == 0)
        batch.step(np.where(is_held, (masks * rng.random(masks.shape)).argmax(axis=1), actions))
    return [game for game in map(batch.game, range(count)) if fits(game.view())]


def tricks_by_lead(games):
    """With all hands open, and counted so that more is better for the seat on lead."""
    signs = [1 if game.seat % 2 == game.bidder % 2 else -1 for game in games]
    return np.array(signs)[:, None] * search.solve_many(games)


def misleads(name, games, right_lead):
    """For each lead that lost a trick to the right one: the tricks that it loses on average,
    over the deals that the seat cannot tell apart."""
    costs = []
    for game, tricks in zip(games, tricks_by_lead(games), strict=True):
        view = game.view()
        right = ACTIONS.index(right_lead(view))
        if tricks[right] > tricks[game.legal_actions()].min():
            chosen = load(name).choose(view)
            if tricks[right] > tricks[chosen]:
                possible = tricks_by_lead(search.sample_games(view, 1000, seed=0))
                costs.append((possible[:, right] - possible[:, chosen]).mean())
    return costs


def joker_naming_the_other_card(view):
    return f"JOKER:{next(card for card in view.hand if card != 'JOKER')[0]}"


def sure_winners(view):
    """Own cards of a suit that all the others have shown out of, with the joker gone."""
    others = [voids for seat, voids in enumerate(view.voids) if seat != view.seat]
    is_gone = any(str(move.action).startswith("JOKER") for move in view.history)
    return [c for c in view.hand if is_gone and all(c[0] in voids for voids in others)]


def has_one_sure_winner(view):
    return len(sure_winners(view)) == 1


def holds_the_joker(view):
    return "JOKER" in view.hand


@pytest.mark.parametrize(
    ("fits", "right_lead"),
    [
        pytest.param(holds_the_joker, joker_naming_the_other_card, marks=pytest.mark.soak),
        (has_one_sure_winner, lambda view: sure_winners(view)[0]),
    ],
    ids=["the joker first", "the sure winner first"],
)
def test_no_trump_endings(fits, right_lead):
    """Search misses only toss-ups, as when the joker might as well draw partner's winner."""
    games = ninth_leads(4000, 5, fits)[:300]
    by_rules = misleads("rules", games, right_lead)
    assert sum(cost > TOSS_UP for cost in by_rules) >= 10
    assert not any(cost > TOSS_UP for cost in misleads("champion", games, right_lead))
    for name in ("neural", "natural", "search:4"):
        assert len(misleads(name, games, right_lead)) < len(by_rules) / 2


@pytest.mark.parametrize("rules", ["australian", *soak("basic", "club"), "american"])
@pytest.mark.parametrize("name", ["neural", "natural"])
def test_one_agent_beats_rules_under_every_preset(name, rules):
    assert compare(name, "rules", deals=1500, seed=6, rules=rules, workers=1).ci95[0] > 0


def test_search_finds_a_call_that_its_network_has_never_met():
    def sure_of_a_pass(observation, action_mask):
        return 100.0 * (np.arange(action_mask.shape[1]) == 0) + 0 * action_mask

    network = agents.mix(bid=agents.PolicyAgent(sure_of_a_pass))
    view = position("JOKER HJ DJ HA HK HQ HT H9 H8 H7", moves="P P P")
    assert ACTIONS[champion.Champion(network).choose(view)] == "10H"


def test_champion_searches_as_long_however_slow_the_machine(monkeypatch):
    rounds, population = [], champion.population
    monkeypatch.setattr(champion, "population", lambda *a: rounds.append(a) or population(*a))
    monkeypatch.setattr(champion, "_BUDGET", Budget(dropped_at=1e9))
    monkeypatch.setattr("time.monotonic", lambda: 10.0 * len(rounds))
    load("champion:384").choose(position("JOKER HJ HA H9 H7 SA S6 CK C5 D4", moves="9NT"))
    assert len(rounds) == 3
