import itertools
import json
import threading
import time
from functools import partial
from pathlib import Path

import pytest

from env500 import ACTIONS, Deal, Game, agents, arena, records, search
from env500.agents.base import CompiledAgent
from env500.render.text import spelt
from env500.table import coach
from env500.table.duplicate import Duplicate, play_again
from tests.table.serving import Client, full_disk, with_calls


def first_to_call(rules="australian", seed=3):
    players = Game(rules).rules.players
    games = (Game(rules, seed) for seed in itertools.count(seed))
    return next(game for game in games if game.dealer == players - 1)


def unchanged_by(table, refused):
    """The refusal's status and reason, once it is seen to have changed nothing."""
    before = table.scene, Path("match-1.txt").read_bytes()
    status, answer = refused()
    assert (table.scene, Path("match-1.txt").read_bytes()) == before
    return status, answer["error"]


BAD_REQUESTS = [
    ("move", {"actions": ["MISERE"]}, 422, "misère is not legal: it needs a standing bid"),
    ("move", {"actions": ["xyzzy"]}, 422, "is not a call"),
    ("move", {"actions": ["6S", "7S"]}, 422, "more moves than this turn has"),
    ("move", {"actions": []}, 400, "malformed"),
    ("move", {"actions": [5]}, 400, "malformed"),
    ("move", {"actions": ["6S"], "turn": 7}, 409, "has moved on"),
    ("move", {"actions": ["6S"], "padding": " " * 5000}, 413, "up to 4096 bytes"),
    ("step", {}, 409, "No agent has a move"),
    ("next", {}, 409, "no new hand"),
    ("undo", {}, 409, "nothing to undo"),
    ("new", {"chosen": {"rules": 0, "agents": ["cmd:true"] * 3}}, 400, "malformed"),
    ("new", {"chosen": {"rules": 0, "agents": [0, 0, 99]}}, 422, "no such agent"),
    ("new", {"chosen": {"rules": 0, "agents": [0, 0, -1]}}, 400, "malformed"),
    ("new", {"chosen": {"rules": 0, "agents": [0, 0]}}, 422, "need 3 agents"),
    ("new", {"chosen": {"rules": 3, "agents": [0, 13]}}, 422, "neural-1"),
    ("new", {"chosen": {"rules": 0, "agents": [0] * 3, "house_rules": [3]}}, 422, "no such house"),
    ("new", {"chosen": {"rules": 0, "agents": [0] * 3, "file": "x"}}, 400, "unknown field"),
]


def test_a_bad_request_is_refused_with_its_reason(serve):
    table = serve(first_to_call())
    for name, body, status, reason in BAD_REQUESTS:
        found, why = unchanged_by(table, partial(table.act, name, **body))
        assert (found, reason in why) == (status, True), (body, why)
    for body in (b"", b"{", b"[" * 4000, b'{"turn":0,"actions":["\xff"]}'):
        assert unchanged_by(table, partial(table.send, "/api/move", body))[0] == 400, body


def test_a_move_counts_once_and_only_in_turn(serve):
    table, move = serve(first_to_call()), {"turn": 0, "actions": ["6S"]}
    assert table.send("/api/move", move)[0] == 200
    assert unchanged_by(table, lambda: table.send("/api/move", move))[0] == 409
    for refused in (lambda: table.act("move", actions=["7S"]), lambda: table.act("hint")):
        assert unchanged_by(table, refused) == (409, "It is not your turn.")


def test_a_new_match_adds_house_rules_to_any_preset(serve):
    table = serve(first_to_call("basic, inkles=yes"))
    chosen = table.send("/api/choices")[1]["chosen"]
    assert (chosen["rules"], chosen["house_rules"]) == (1, [0])
    assert table.act("new", chosen={"rules": 2, "agents": [0] * 3, "house_rules": [1, 2]})[0] == 200
    wanted = Game("club, winner_may_raise=yes, strict_joker=yes").rules
    assert table.served.match.game.rules == wanted


def test_the_winner_is_offered_a_raise_and_can_undo_a_throw_in(serve):
    game = first_to_call("inkles=yes, winner_may_raise=yes")
    table = serve(with_calls(game, "6H PASS PASS PASS"))
    offer = "You have won the auction with 6♥. Raise it, or pass to throw the hand in."
    assert (table.scene["prompt"], len(table.scene["hand"])) == (offer, 10)
    scene = table.act("move", actions=["PASS"])[1]
    assert scene["sheet"][0]["outcome"] == "Thrown in, as 6♥ is only an inkle"
    assert (scene["contract"], scene["prompt"]) == (None, "")
    assert table.act("undo")[1]["prompt"] == offer
    assert len(table.act("move", actions=["7H"])[1]["hand"]) == 13


def test_discards_are_made_all_or_none(serve):
    table = serve(with_calls(first_to_call(), "7H PASS PASS PASS"))
    card = table.scene["hand"][0]["card"]
    assert unchanged_by(table, lambda: table.act("move", actions=[card, card]))[0] == 422


FROM_ELSEWHERE = [
    {"Host": "other.example"},
    {"Host": "127.0.0.1:1"},
    {"Host": "other.example", "Origin": "http://other.example"},
    {"Origin": "http://other.example"},
    {"Origin": "http://127.0.0.1:1"},
    {"Origin": "null"},
    {"Origin": None, "Sec_Fetch_Site": "cross-site"},
    {"Origin": None, "Sec_Fetch_Site": "same-site"},
]


def test_another_site_can_neither_read_nor_move(serve):
    table, move = serve(first_to_call()), {"turn": 0, "actions": ["6S"]}
    for headers in FROM_ELSEWHERE:
        assert table.send("/api/table", **headers)[0] == 403, headers
        assert table.send("/main.js", **headers)[0] == 403, headers
        assert unchanged_by(table, partial(table.send, "/api/move", move, **headers))[0] == 403
    assert table.send("/", Origin=None, Sec_Fetch_Site="cross-site")[0] == 200


def test_only_the_pages_own_files_are_served_and_a_move_needs_an_origin(serve):
    table = serve(first_to_call())
    assert table.send("/api/undo", {"turn": 0}, Origin=None)[0] == 403
    for path in ("/match-1.txt", "/../server.py", "/%2e%2e/server.py", "/replay/0"):
        assert table.send(path)[0] == 404
    assert table.send("/api/review", {"hand": 0})[0] == 404
    assert table.send("/api/verdict", {"hand": 0, "seat": 1, "decision": 0})[0] == 404
    assert table.send("/", Origin=None, Host=f"localhost:{table.port}")[0] == 200
    assert "frame-ancestors 'none'" in table.headers["content-security-policy"]


def transcript(serve, monkeypatch, game, moves, seat):
    """All that is sent while these moves are made, by the person or by agents that know them."""
    table = serve(game, seat=seat)
    monkeypatch.setattr("env500.table.table.agents_move", lambda *_: ACTIONS.index(next(script)))
    script = iter(moves)
    table.send("/api/choices")
    for _ in moves:
        if table.scene["awaits_agent"]:
            assert table.act("step")[0] == 200
            continue
        table.act("move", actions=["JOKER:S" if table.scene["phase"] == "bid" else "PASS"])
        table.send("/api/review", {"hand": 0})
        assert table.act("move", actions=[next(script)])[0] == 200
    table.act("hint")
    table.act("undo")
    Path("match-1.txt").unlink()
    return table.received


@pytest.mark.parametrize(
    ("rules", "calls", "seat"),
    [
        pytest.param("australian", "", 0, marks=pytest.mark.soak),
        pytest.param("australian", "7H PASS PASS PASS", 0, marks=pytest.mark.soak),
        pytest.param("australian", "7NT PASS PASS PASS", 1, marks=pytest.mark.soak),
        ("australian", "7S OPEN_MISERE PASS PASS PASS", 0),
        pytest.param("club", "OPEN_MISERE PASS PASS PASS", 1, marks=pytest.mark.soak),
        ("american", "", 2),
        pytest.param("american", "MISERE PASS PASS", 1, marks=pytest.mark.soak),
    ],
)
def test_nothing_that_is_sent_changes_when_the_hidden_cards_do(
    serve, monkeypatch, rules, calls, seat
):
    """The twin has another seed too, so no number that is sent can come from that."""
    game, player, turns = with_calls(first_to_call(rules), calls), agents.load("rules"), []
    while not game.results:
        turns += [game.copy()] * (game.seat == seat)
        game.play(player.choose(game.view()))
    game = turns[len(turns) // 2]
    (twin,) = search.sample_games(game.view(seat), 1, seed=1)
    sent = []
    for seed, each in enumerate((game, twin)):
        moves = [move.action for move in each.history]
        sent.append(transcript(serve, monkeypatch, Game(rules, seed, each.deal), moves, seat))
    assert twin.hands != game.hands
    assert sent[0] == sent[1]
    assert any(path == "/api/hint" and status == 200 for path, status, *_ in sent[0])


def test_the_next_deal_is_not_shown_with_the_last_ones_result(serve):
    first, scenes = first_to_call().deal, []
    for seed in (1, 2):
        scenes.append(serve(Game(seed=seed, deal=first)).play_hand())
        Path("match-1.txt").unlink()
    assert scenes[0] == scenes[1]


def test_every_move_is_saved_and_the_trainer_can_read_them(serve):
    table = serve(Game(seed=3, deal=first_to_call().deal, scores=(490, 490)))
    table.act("move", actions=["6S"])
    table.act("step")
    assert len(records.load("match-1.txt").history) == 2
    while not table.play_hand()["is_over"]:
        assert table.act("next")[0] == 200
    saved = records.load("match-1.txt")
    assert (saved.results, saved.names[0]) == (table.served.match.game.results, "you")
    moves = sum(len(result.history) for result in saved.results)
    assert len(records.to_arrays([saved])["actions"]) == moves


def test_a_new_match_keeps_the_old_one(serve):
    table, kept = serve(first_to_call()), Path("match-1.txt").read_text()
    assert table.act("new", chosen={"rules": 3, "agents": [0, 1]})[1]["file"] == "match-2.txt"
    assert Path("match-1.txt").read_text() == kept
    assert records.load("match-2.txt").names == ("you", "rules", "natural")


def test_a_full_disk_is_reported_and_the_next_move_mends_it(serve, monkeypatch):
    table = serve(first_to_call())
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full_disk)
        assert "No space left" in table.act("move", actions=["6S"])[1]["unsaved"]
        assert table.act("new", chosen={"rules": 0, "agents": [0, 0, 0]})[0] == 409
    assert records.load("match-1.txt").history == ()
    assert table.act("step")[1]["unsaved"] is None
    assert len(records.load("match-1.txt").history) == 2


HARD_FAILURES = {
    "raise asyncio.CancelledError": "CancelledError",
    "re.match('(a+)+b', 'a' * 99)": "no answer in 0.5 seconds",
}
PLAIN_FAILURES = {
    "raise KeyError(view.hand)": "KeyError",
    "call = view.hand[0]": "illegal move",
    "os._exit(1)": "it crashed",
    "time.sleep(99)": "no answer in 0.5 seconds",
}
BAD_AGENT = """
import asyncio, os, pathlib, re, time
def choose(view):
    names = globals() | {"view": view, "call": "PASS"}
    exec(pathlib.Path("failure").read_text(), names)
    return names["call"]
"""


@pytest.mark.parametrize(
    "failures", [HARD_FAILURES, pytest.param(PLAIN_FAILURES, marks=pytest.mark.soak)]
)
def test_an_agents_failure_changes_nothing_and_it_can_be_tried_again(serve, capsys, failures):
    Path("bad.py").write_text(BAD_AGENT)
    table = serve(with_calls(first_to_call(), "6S"), "bad.py", time_limit=0.5)
    for code, cause in failures.items():
        Path("failure").write_text(code)
        refusal = unchanged_by(table, lambda: table.act("step"))
        assert refusal == (502, "Left failed or took too long. The terminal says why.")
        assert cause in capsys.readouterr().err
    Path("failure").write_text("")
    assert table.act("step")[1]["calls"][-1]["action"] == "PASS"


@pytest.mark.soak
def test_a_users_agent_is_asked_by_the_coach_and_as_the_rival(serve):
    Path("mine.py").write_text("def choose(view):\n    return view.legal_actions()[0]\n")
    table = serve(first_to_call(), "mine.py", rival="rules")
    table.play_hand("always_pass")
    assert table.send("/api/compare", {})[1]["duplicate"]["hands"] == 1
    assert table.send("/replay/0")[0] == 200


def test_a_built_in_agent_in_a_pair_has_no_time_limit(serve, monkeypatch):
    def slow(self, views):
        time.sleep(0.2)
        return act(self, views)

    act = CompiledAgent.act
    monkeypatch.setattr(CompiledAgent, "act", slow)
    table = serve(with_calls(first_to_call(), "6S"), "cautious+rules", time_limit=0.01)
    assert table.act("step")[0] == 200


def test_a_slow_hint_does_not_hold_up_a_move(serve, monkeypatch):
    began, may_end, hint = threading.Event(), threading.Event(), coach.hint

    def slow_hint(*arguments):
        began.set()
        may_end.wait(60)
        return hint(*arguments)

    monkeypatch.setattr(coach, "hint", slow_hint)
    table = serve(first_to_call())
    asking = threading.Thread(target=Client(table.port).act, args=("hint",))
    asking.start()
    assert began.wait(60)
    assert table.act("move", actions=["6S"])[0] == table.act("step")[0] == 200
    assert asking.is_alive()
    may_end.set()
    asking.join()


@pytest.mark.parametrize("rules", [pytest.param("australian", marks=pytest.mark.soak), "american"])
def test_playing_as_the_rival_does_is_level_with_it(serve, rules):
    table = serve(first_to_call(rules), rival="random")
    assert table.play_hand("random")["duplicate"]["is_waiting"]
    duplicate = table.send("/api/compare", {})[1]["duplicate"]
    assert (duplicate["hands"], duplicate["mean"], duplicate["ci95"]) == (1, 0, None)


def test_the_difference_is_the_persons_margin_less_the_rivals(serve):
    game = first_to_call()
    table = serve(game, rival="rules")
    us, them = table.play_hand("bid=random")["sheet"][0]["points"]
    played = arena.compare("rules", "rules", deals=[game.deal], keep_hands=True, workers=1)
    usual = played.hands().query("a_team == 0").iloc[0]
    difference = table.send("/api/compare", {})[1]["sheet"][0]["difference"]
    assert difference == (us - them) - usual.margin != 0


def test_hands_with_help_are_left_out_and_stay_so(serve):
    table = serve(Game("basic", seed=3), "always_pass", rival="cautious")
    for help_taken in ("hint", "undo", "undo at the end", None, None):
        table.wait_for_turn()
        if help_taken == "hint":
            table.act("hint")
        if help_taken == "undo":
            table.act("move", actions=["6S"])
            table.act("undo")
        table.play_hand("always_pass")
        if help_taken == "undo at the end":
            table.send("/api/compare", {})
            table.act("undo")
            table.play_hand("always_pass")
        scene = table.send("/api/compare", {})[1]
        table.act("next")
    assert [hand["left_out"] for hand in scene["sheet"]] == [True, True, True, False, False]
    assert scene["duplicate"]["hands"] == 2
    saved = Duplicate.beside(Path("match-1.txt"), records.load("match-1.txt"), 0)
    assert saved == table.served.match.duplicate
    chosen = table.send("/api/choices")[1]["chosen"]
    assert table.act("new", chosen=chosen)[1]["duplicate"]["hands"] == 2
    assert table.act("new", chosen=chosen | {"rules": 0})[1]["duplicate"]["hands"] == 0


@pytest.mark.parametrize(
    ("content", "reason"), [("my notes", "holds no duplicate"), ('{"version": 2}', "version 2")]
)
def test_a_file_in_the_duplicate_scores_place_is_never_replaced(serve, content, reason):
    Path("match-1.txt.duplicate.json").write_text(content)
    table = serve(first_to_call(), rival="rules")
    assert table.scene["file"] == "match-2.txt"
    Path("match-2.txt.duplicate.json").write_text(content)
    assert reason in table.act("move", actions=["6S"])[1]["unsaved"]
    assert {path.read_text() for path in Path().glob("*.json")} == {content}


def test_a_new_match_waits_for_the_rivals_last_hand(serve):
    table = serve(first_to_call(), rival="cautious")
    table.play_hand()
    assert (
        table.act("new", chosen=table.send("/api/choices")[1]["chosen"])[1]["duplicate"]["hands"]
        == 1
    )


def test_a_deal_that_the_rival_fails_on_does_not_hold_up_the_next(serve, monkeypatch):
    def fails_at_first(hand, *more):
        if hand.dealer == 3:
            raise ValueError("it failed")
        return play_again(hand, *more)

    monkeypatch.setattr("env500.table.table.play_again", fails_at_first)
    table = serve(first_to_call("basic"), "always_pass", rival="rules")
    table.play_hand("always_pass")
    table.act("next")
    table.play_hand("always_pass")
    assert table.send("/api/compare", {})[0] == 502
    assert [hand["rival"] is None for hand in table.scene["sheet"]] == [True, False]


def test_hands_against_other_agents_than_the_records_are_left_out(serve):
    game = first_to_call()
    game.names = ("you", "rules", "cautious", "rules")
    assert serve(game, rival="rules").play_hand()["sheet"][0]["left_out"]
    with pytest.raises(ValueError, match="scores of seat 0"):
        Duplicate.beside(Path("match-1.txt"), game, 1)


def test_the_review_faults_a_wild_bid_and_judges_any_discard(serve):
    deal = Deal(first_to_call().deal.hands, first_to_call().deal.kitty, dealer=3)
    table = serve(Game(seed=0, deal=deal), "always_pass")
    table.act("move", actions=["10NT"])
    hand = [card["card"] for card in table.wait_for_turn()["hand"]]
    table.act("move", actions=hand[:3])
    table.play_hand()
    review = table.send("/api/review", {"hand": 0})[1]
    assert [sorted(card["card"] for card in s["cards"]) for s in review["seats"]] == [
        sorted(cards) for cards in deal.hands
    ]
    assert [each["when"] for each in review["seats"][0]["decisions"][:2]] == ["Call", "Discard"]
    call, discard = (
        table.send("/api/verdict", {"hand": 0, "seat": 0, "decision": n})[1] for n in range(2)
    )
    assert (call["grade"], call["made"]) == ("blunder", "10NT")
    assert sorted(discard["made"].split()) == sorted(map(spelt, hand[:3]))
    assert "Shuffle" not in json.dumps(review) + table.send("/replay/0")[1]
