"""Where a difference comes from, how many deals settle one, and a card player for everyone."""

import json

import numpy as np
import pytest

from env500 import ACTIONS, OutcomeTable
from env500.agents import Agent, load, mix
from env500.arena import compare, crossplay, departure, round_robin, sweep

RULES = load("rules")
SIX_HEARTS, NINE_HEARTS = ACTIONS.index("6H"), ACTIONS.index("9H")


class Planted(Agent):
    """Another bidder, but for one bad rule: it jumps to 9H where that one would open 6H."""

    deals_per_task = 2048

    def __init__(self, bidder):
        self._bidder = load(bidder)

    def act(self, views):
        calls, hand = self._bidder.act(views), views.holding
        is_opening = (hand.opponents_bid == 0) & ~hand.is_ours
        return np.where(is_opening & (calls == SIX_HEARTS), NINE_HEARTS, calls)


def test_a_planted_rule_comes_first_with_its_true_size():
    true_cost = compare(mix(bid=Planted("rules")), "rules", deals=40_000, seed=1, workers=1).mean
    kind, *others = compare(mix(bid=Planted("rules")), "rules", deals=4000, workers=1).split
    assert [other.what for other in others] == ["made every move as B did"]
    assert [part.what for part in kind.parts] == ["opened 9H where B opened 6H"]
    assert kind.ci95[0] < true_cost < kind.ci95[1] < 0


def test_a_planted_rule_stands_out_among_other_differences():
    kind = compare(mix(bid=Planted("cautious")), "rules", deals=4000, workers=1).split[0]
    assert kind.what == "bid higher than B in the same strain"
    assert kind.parts[0].what == "opened 9H where B opened 6H"


@pytest.mark.parametrize("rules", ["australian", "american", "tiny"])
@pytest.mark.parametrize("size", [{"deals": 300}, {"matches": 100, "max_hands": 3}])
def test_the_parts_add_up_to_the_whole(rules, size):
    a = mix(bid="aggressive", play="random")
    result = compare(a, "rules", rules=rules, workers=1, **size)
    assert sum(kind.gain for kind in result.split) == pytest.approx(result.mean - result.par)
    assert sum(kind.deals for kind in result.split) == result.deals
    assert len(result.split) > 1
    for kind in (kind for kind in result.split if kind.parts):
        assert sum(part.gain for part in kind.parts) == pytest.approx(kind.gain)
        assert sum(part.deals for part in kind.parts) == kind.deals


@pytest.mark.parametrize(
    ("part", "what"), [("discard", "chose other discards"), ("play", "played another card")]
)
def test_card_play_has_kinds_of_its_own(part, what):
    assert compare(mix(**{part: "random"}), "rules", deals=100, workers=1).split[0].what == what


def test_an_example_plays_again_as_it_is_told():
    result = compare("aggressive", "rules", deals=300, workers=1)
    for part in (kind.parts[0] for kind in result.split if kind.parts):
        example = part.examples[0]
        again = compare("aggressive", "rules", deals=1, first=example.deal, keep_hands=True)
        hands = again.hands()
        assert (again.mean, again.split[0].parts[0].what) == (example.gain, part.what)
        assert set(example.auctions) == set(hands.auction)
        assert example.cards in hands.filter(like="seat_").iloc[0].tolist()


def test_the_split_does_not_depend_on_how_the_work_is_cut():
    small = load("aggressive")
    small.deals_per_task = 7
    runs = [compare(a, "rules", deals=200, workers=1) for a in (small, "aggressive")]
    assert runs[0].split == runs[1].split


def test_the_command_and_the_report_show_the_split(cli, tmp_path):
    arguments = "arena", "aggressive", "rules", "--deals", 300, "--regret", 0
    _, printed, _ = cli(*arguments, "--why", "--report", tmp_path / "report.html")
    assert "opened 7H where B opened 6H" in printed
    assert "where B opened 6" in (tmp_path / "report.html").read_text("utf-8")
    stored = json.loads(cli(*arguments, "--json")[1])
    assert sum(kind["gain"] for kind in stored["split"]) == pytest.approx(stored["points_per_hand"])


def test_the_deals_needed_find_a_difference_four_times_in_five():
    long = compare("cautious", "rules", deals=30_000, workers=1, keep_hands=True)
    short = compare("cautious", "rules", deals=100, seed=1, workers=1)
    assert long.needed(-long.mean).more == 0
    assert short.needed(2).more == pytest.approx(long.needed(1).more / 4 + 7500, rel=0.6)
    size = round((long.deals + long.needed(1).more) / long.mean**2)
    by_deal = long.hands().groupby("deal").margin.mean().to_numpy()
    runs = np.random.default_rng(0).choice(by_deal, (1000, size))
    found = runs.mean(axis=1) + 1.96 * runs.std(axis=1) / np.sqrt(size) < 0
    assert 0.75 < found.mean() < 0.88


def test_ties_do_not_pass_for_enough_deals():
    needed = compare("rules", "rules", deals=100, workers=1).needed(2)
    assert needed.more > 1000
    assert needed.seconds > 0


def test_the_command_says_how_many_more(cli):
    arguments = "arena", "cautious", "rules", "--workers", 1
    assert "more deals" not in cli(*arguments, "--deals", 2000)[1]
    assert "of 1 a hand: about" in cli(*arguments, "--deals", 2000, "--margin", 1)[1]
    assert "share of matches" in cli(*arguments, "--matches", 10, "--margin", 2)[2]


def with_cards(bidder):
    return mix(bidder, "neural", "neural")


def test_one_setting_gives_everyone_the_card_player():
    run = {"deals": 60, "workers": 1}
    spelt_out = compare(with_cards("cautious"), with_cards("rules"), **run).mean
    result = compare("cautious", "rules", cards="neural", **run)
    assert result.mean == spelt_out != compare("cautious", "rules", **run).mean
    assert (result.a, result.cards) == ("cautious", "neural")
    assert "cards played by neural" in repr(result)
    assert round_robin(["cautious", "rules"], cards="neural", **run).results[0].mean == spelt_out
    assert crossplay(["cautious", "rules"], cards="neural", **run).matrix[0, 0] == spelt_out
    assert sweep("cautious", cards="neural", **run).table.points_per_hand[0] == spelt_out


def test_an_agent_that_names_its_own_card_play_keeps_it():
    result = compare(mix(play="random"), "rules", cards="neural", deals=60, workers=1)
    assert result.warnings == ("play=random names its own discards or play, and keeps them",)
    assert (
        result.mean == compare(mix("rules", "neural", "random"), with_cards("rules"), deals=60).mean
    )


@pytest.mark.parametrize("rules", ["australian", "american"])
def test_a_table_by_rules_is_exact_and_one_by_a_network_is_not(rules):
    exact = departure(OutcomeTable.compute(100, rules=rules, workers=1), "rules")
    assert (exact.tricks.mean, exact.made.mean, exact.bias.mean) == (0, 0, 0)
    rough = departure(OutcomeTable.compute(40, "neural", rules=rules, workers=1), "neural")
    assert 0 < rough.tricks.mean < 0.7
    assert rough.made.mean <= rough.tricks.mean
