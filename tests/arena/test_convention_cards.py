"""What an agent's calls mean."""

import json

import pytest

from env500.agents import mix
from env500.arena import meanings


def signals_of(card):
    return {call: set(found.signals) for call, found in card.calls.items() if found.signals}


def test_it_finds_the_aces_and_the_joker_that_signals_shows_and_nothing_in_cautious():
    signals, cautious = meanings("signals", "cautious").cards
    aces = {f"6{suit}": {f"{suit}A"} for suit in "SCDH"}
    assert signals_of(signals) == aces | {"6NT": {"JOKER"}}
    assert signals.calls["6H"].holds["HA"] == 1
    assert signals.any_hand["HA"] == pytest.approx(10 / 43, abs=0.01)
    assert sum(found.share for found in signals.calls.values()) == pytest.approx(1)
    assert signals_of(cautious) == {}
    assert cautious.calls["6H"].shows == ("4+ hearts",)


@pytest.mark.parametrize("bidder", ["rules", "aggressive", "point_count", "losing_tricks"])
def test_a_natural_bidder_has_no_signal(bidder):
    assert "No signal" in repr(meanings(bidder))


def test_it_finds_the_joker_in_the_six_clubs_of_the_second_network():
    card = meanings("neural-2").cards[0]
    assert "JOKER 49% (any hand 23%)" in card.calls["6C"].shows
    assert signals_of(card) == {"6C": {"JOKER"}, "6NT": {"JOKER"}}


def test_it_finds_a_signal_of_any_card():
    def queen(view):
        return "6S" if "DQ" in view.hand else "PASS"

    assert signals_of(meanings(mix(bid=queen), deals=500).cards[0]) == {"6S": {"DQ"}}


def test_earlier_calls_are_really_made_so_they_change_what_any_hand_holds():
    card = meanings("signals", after="6S pass", opponents="always_pass", deals=10_000).cards[0]
    assert card.any_hand["SA"] == 0
    assert card.hands == pytest.approx(0.16 * card.deals, rel=0.1)


@pytest.mark.parametrize(
    ("seat", "after", "calls"),
    [(2, "", "PASS PASS"), (2, "6S pass", "6S PASS"), (3, "6S pass", "PASS 6S PASS")],
)
def test_passes_bring_the_turn_to_a_seat(seat, after, calls):
    found = meanings("cautious", seat=seat, after=after, opponents="cautious", deals=100_000)
    assert (found.seat, " ".join(found.after)) == (seat, calls)


@pytest.mark.parametrize("rules", ["australian", "american"])
def test_the_score_is_the_callers_first(rules):
    def by_the_score(view):
        return "7H" if view.scores[view.team] == 400 else "PASS"

    scores = (400, 0, 0)[: 3 if rules == "american" else 2]
    found = meanings(mix(bid=by_the_score), seat=1, scores=scores, rules=rules, deals=200)
    assert list(found.cards[0].calls) == ["7H"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"after": "9H pass", "deals": 20_000}, r"reached 9H PASS on only \d of 20,000 deals"),
        ({"after": "6S pass pass pass"}, "the auction is over"),
        ({"after": "7S 6S"}, "call 2"),
        ({"after": "6S pass pass", "seat": 1}, "seat 1 never has the turn"),
        ({"scores": "500,0"}, "has already won"),
    ],
)
def test_a_point_that_gives_no_card_is_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        meanings("rules", **settings)


def test_a_rare_call_is_only_counted():
    found = meanings("cautious", deals=3000)
    rare = {call: m for call, m in found.cards[0].calls.items() if m.hands < 30}
    assert rare
    assert not any(m.holds or m.shows or m.signals for m in rare.values())
    assert "Made too seldom to read" in repr(found)


def test_a_small_game_has_a_card_of_its_own_pack():
    assert "CA" not in meanings("rules", rules="tiny_teams", deals=1000).cards[0].any_hand


def test_it_shows_as_a_table_a_frame_and_a_picture(cli, tmp_path):
    picture = tmp_path / "card.png"
    status, printed, _ = cli("meanings", "signals", "rules", "--deals", 2000, "--plot", picture)
    assert status == 0
    assert "Signal: 6NT by signals holds JOKER in 100%" in printed
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert "exists" in cli("meanings", "rules", "--plot", picture)[2]
    stored = json.loads(cli("meanings", "signals", "--deals", 2000, "--json")[1])
    frame = meanings("signals", deals=2000).to_frame().set_index("call")
    assert frame.JOKER["6NT"] == stored["cards"][0]["calls"]["6NT"]["holds"]["JOKER"] == 1
    assert frame.hands["any"] == 2000


def test_a_name_stays_text_in_a_notebook():
    agent = mix(bid="cautious")
    agent.name = "<script>"
    assert "<script>" not in meanings(agent, "rules", deals=500)._repr_html_()
