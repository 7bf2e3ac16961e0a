"""Files in version 1 of each format, which must go on loading with the same meaning.

Never write one afresh: a new version of a format gets a new sample beside the old.
"""

import csv
import dataclasses
import hashlib
import json
import lzma
import shutil
from pathlib import Path

import numpy as np
import pytest

from env500 import ACTIONS, Deal, Game, OutcomeTable, Rules, Views, agents, records
from env500.agents.neural.player import decisions
from env500.agents.program import read_reply, request
from env500.arena import compare, read_deals
from env500.training import resume
from env500.training.recipe import parse_recipe, recipe_text
from env500.training.run_folder import last_good_checkpoint

SAMPLES = Path(__file__).with_name("formats")
CHECKPOINT = "checkpoint-00-0000000002.safetensors"
FIRST_DEAL = Deal(
    [
        "SQ C9 DT D9 D4 HK HQ HT H7 H6",
        "SA SK SJ S5 CQ CT C7 C5 D7 HJ",
        "S9 S6 CJ C8 DQ DJ D5 H9 H5 H4",
        "JOKER S8 S7 CA CK DA DK D8 HA H8",
    ],
    kitty="ST C6 D6",
    dealer=2,
)


@pytest.fixture
def game():
    return records.load(SAMPLES / "record.txt")


@pytest.fixture
def run(tmp_path):
    """Stopped halfway. The checkpoint is mostly zeros, so it is kept compressed."""
    folder = shutil.copytree(SAMPLES / "run", tmp_path / "run")
    (folder / CHECKPOINT).write_bytes(lzma.decompress((folder / f"{CHECKPOINT}.xz").read_bytes()))
    return folder


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def csv_rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def lost(old, new, path=""):
    """Where `new` lacks or alters a part of `old`. Fields may be added within a version."""
    if isinstance(old, dict) and isinstance(new, dict):
        pairs = [(key, old[key], new.get(key, "missing")) for key in old]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = [(place, *pair) for place, pair in enumerate(zip(old, new, strict=True))]
    else:
        return [] if new == (pytest.approx(old) if isinstance(old, float) else old) else [path]
    return [where for key, was, now in pairs for where in lost(was, now, f"{path}/{key}")]


def test_record(game):
    assert game.names == ("Ann", "Zoë", "Bo #2", "Noor")
    assert game.rules == Rules(open_misere_any_time=True, back_door=False)
    assert [(hand.contract, hand.bidder, hand.tricks, hand.scores) for hand in game.results] == [
        (None, None, 0, (-120, 40)),
        ("7H", 2, 8, (80, 60)),
    ]
    assert game.results[0].deal == FIRST_DEAL
    assert (game.contract, game.discards) == ("OPEN_MISERE", ("JOKER", "SA", "SK"))
    assert (game.seat, game.trick, game.tricks_won) == (2, ((1, "SJ"),), (0, 1))


def test_record_goes_on_to_the_same_deals_and_limit(game):
    while game.phase != "over":
        game.play(game.legal_actions()[0])
    assert (len(game.results), game.results[-1].deal.kitty) == (9, ("C9", "HQ", "H5"))


def test_record_is_written_as_it_was(game):
    assert records.dumps(game) == (SAMPLES / "record.txt").read_text("utf-8")


@pytest.mark.parametrize("name", ["deals.csv", "arena_hands.csv"])
def test_deal_file(name, game):
    assert read_deals(SAMPLES / name) == [FIRST_DEAL, game.results[1].deal]


def test_arena_rows_and_json_keep_every_field(tmp_path):
    rows = csv_rows(SAMPLES / "arena_hands.csv")
    moves = {}  # by name and view, so that the sample outlives any change to these agents
    for row in rows:
        hands = [row[f"seat_{seat}"] for seat in range(4)]
        table = Game(seed=0, deal=Deal(hands, row["kitty"], int(row["dealer"])))
        for action in f"{row['auction']} {row['discards']} {row['play']}".split():
            name = row["a" if table.seat % 2 == int(row["a_team"]) else "b"]
            moves[name, table.view().hand, table.view().history] = action
            table.play(action)

    def replaying(name):
        agent = agents.load(lambda view: moves[name, view.hand, view.history])
        agent.name = name
        return agent

    players = replaying("rules"), replaying("cautious")
    result = compare(*players, deals=SAMPLES / "deals.csv", keep_hands=True, workers=1)
    result.save_hands(tmp_path / "hands.csv")
    assert lost(rows, csv_rows(tmp_path / "hands.csv")) == []
    (printed,) = json_lines(SAMPLES / "arena_result.json")
    assert lost(printed, json.loads(json.dumps(result.to_dict()))) == []


def test_outcome_table():
    table = OutcomeTable.load(SAMPLES / "outcomes.safetensors")
    assert (len(table), table.player, table.rules) == (8, "random", Rules(slam=False))
    deal = table.deal(7)
    assert " ".join(deal.hands[1]) == "JOKER SA SJ CJ DA DQ D9 HT H9 H7"
    assert (deal.kitty, deal.dealer) == (("S5", "CK", "DT"), 2)
    assert (table.tricks[7, 3].tolist(), table.tricks.sum()) == ([4, 5, 6, 7, 6, 1, 1], 828)


def test_protocol_request_and_reply(game):
    (sent,) = json_lines(SAMPLES / "request.json")
    assert lost(sent, json.loads(json.dumps(request(game.view(), 12)))) == []
    assert read_reply(b'{"id": 12, "action": "C8", "note": 1}\n', 12) == "C8"


def test_recipe():
    recipe = dataclasses.asdict(parse_recipe(recipe_text(SAMPLES / "recipe.toml")))
    whole = {"seed": 11, "rules": "basic", "start_from": "neural", "bid_layers": [64, 32]}
    whole |= {"card_layers": [48], "critic_layers": [16, 16], "pool": 3, "snapshot_every": 50}
    whole |= {"measures": 2, "measure_deals": 100}
    imitate = {"method": "imitate", "learn": "bid", "seconds": 30, "play": "table"}
    labels = {"method": "labels", "learn": "cards", "iterations": 10, "bidder": "rules"}
    labels |= {"solver_tricks": 4, "must_bid": True}
    ppo = {"method": "ppo", "learn": "both", "iterations": 20, "hands": 256, "minibatches": 4}
    ppo |= {"epochs": 2, "learning_rate": [2e-3, 1e-4], "card_learning_rate": 0.5, "clip": 0.3}
    ppo |= {"opponents": ["self", "pool"], "partners": ["rules"], "reward": "match", "trace": 0.8}
    ppo |= {"entropy": [0.1, 0.1], "card_entropy": [0.03, 0.005], "hints": False}
    assert lost(whole | {"stage": [imitate, labels, ppo]}, json.loads(json.dumps(recipe))) == []


def recorded_views():
    views = []
    for path in sorted(SAMPLES.with_name("games").glob("*.txt")):
        for hand in records.load(path).results:
            scores = tuple(np.subtract(hand.scores, hand.points))
            table = Game(hand.rules, 0, hand.deal, scores)
            for move in hand.history:
                views.append(table.view())
                table.play(ACTIONS.index(move.action))
    return Views(views)


def test_version_1_of_the_networks_inputs():
    views, digests = recorded_views(), {}
    for skill, _, encoded in decisions(views._packed, np.empty(len(views), np.int64)):
        digests[skill] = hashlib.sha256(encoded.inputs.tobytes()).hexdigest()
    assert digests == {
        "bid": "92934b7c8068404839474532dbb59f550578de23133d9f6f32530cfd10d4da38",
        "cards": "7a8a807ec230bf0b2fc40275d23286eaf7946ddab1c3179c5546a4266985268f",
    }


def test_weights_give_the_same_chances():
    chances = agents.load(SAMPLES / "weights.safetensors").probabilities(recorded_views())
    calls, cards = chances[:, :28], chances[:, 28:]
    moments = [(part**2 * np.arange(part.shape[1])).sum() for part in (calls, cards)]
    assert moments == pytest.approx([192.6162, 7054.5315], rel=1e-5)


@pytest.mark.filterwarnings("ignore:the auction has collapsed")
def test_run_resumes_from_its_checkpoint(run):
    (before,) = json_lines(run / "metrics.jsonl")
    checkpoint, _ = last_good_checkpoint(run)
    assert (checkpoint.progress.iteration, checkpoint.progress.rows) == (2, 211)
    shares = []
    agent = agents.load(resume(run, progress=lambda done, _: shares.append(done)))
    assert shares == [0.75, 1]
    kept, added = json_lines(run / "metrics.jsonl")
    assert kept == before
    assert added.keys() >= before.keys()
    assert agent.choose(Game(seed=0).view()) in Game(seed=0).legal_actions()
