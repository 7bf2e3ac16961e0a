"""Spoilt text is read as something sound, or refused with its place and cause."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from env500 import ACTIONS, Deal, Game, Rules, Views, records
from env500.agents import AgentError, load
from env500.agents.outside.program import checked_reply
from env500.arena import read_deals
from env500.engine.actions import CALLS
from env500.game.notation import read_action
from env500.game.rules import as_rules
from env500.training.recipe import parse_recipe, recipe_text
from env500.training.run_folder import read_launch
from tests.helpers import play_out
from tests.properties import calls
from tests.properties.oracle import attempt, examples
from tests.properties.values import ODD_TEXT, characters, json_values, spoilt, spoilt_json
from tests.training.tiny import EVERY_METHOD

NUMBERS = ("0", "4", "-10", "1e999", "nan", "inf", "2147483647", "9999999999", "1.5", "true")
MARKS = (*"\r\t,;:|#=\"'[]{}", "\r\n", '"\\ud800"', '"\\u0000"', "[" * 1500)
insertions = st.sampled_from(ODD_TEXT + NUMBERS + MARKS) | characters


@st.composite
def edited(draw, text):
    """With a word or a line changed, which gets further into a reader than a stray character."""
    pattern = draw(st.sampled_from([r"([\w.]+)", r"(\d+)", r"(.+\n?)"]))
    parts = re.split(pattern, text)
    for _ in range(draw(st.integers(1, 2))):
        place = draw(st.sampled_from(range(1, len(parts), 2)))
        parts[place] = draw(st.sampled_from(parts[1::2]) | insertions)
    return "".join(parts)


def texts(text):
    return edited(text) | spoilt(text, insertions)


def files(text):
    def encode(pair):
        return pair[0].encode(pair[1], "replace")

    encodings = st.sampled_from(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252", "utf-32"])
    damaged = (spoilt(text.encode(name), st.binary(max_size=3)) for name in ("utf-8", "utf-16"))
    return st.tuples(texts(text), encodings).map(encode) | st.one_of(*damaged)


def each_file(name, text, read, count):
    """Read spoilt files. A refusal must name the file, and the unspoilt one must pass."""
    path = Path(name)
    path.write_text(text)
    read(path)

    @examples(count)
    @given(files(text))
    def check(content):
        path.write_bytes(content)
        if error := attempt(read, path)[1]:
            assert isinstance(error, ValueError)
            assert name in str(error)

    check()


@examples(200)
@given(
    st.sampled_from([*ACTIONS, "jack of hearts", "7 no trumps"]).flatmap(
        lambda name: spoilt(name, insertions)
    ),
    st.booleans(),
)
def test_notation(text, bidding):
    action, error = attempt(read_action, text, bidding)
    if error:
        assert "is not a c" in str(error)
    else:
        assert read_action(ACTIONS[action], action < CALLS) == action


@examples(150)
@given(texts("basic, slam=yes, discard_tricks=2"))
def test_rules_as_text(text):
    rules, error = attempt(as_rules, text)
    assert isinstance(error, ValueError) if error else isinstance(rules, Rules)


def a_record():
    game = play_out(Game(Rules(discard_tricks=1), 3, scores=(10, -20), max_hands=3))
    for move in ("6S", "7S", "PASS", "PASS", "MISERE", "PASS"):
        game.play(move)
    for _ in range(8):
        game.play(calls.first_legal(game))
    return records.dumps(game, ["Zoë", " #1", "C", "D"])


def test_the_text_of_a_record():
    @examples(200)
    @given(texts(a_record()))
    def check(text):
        game, error = attempt(records.loads, text)
        if error:
            assert isinstance(error, records.RecordError)
            assert re.match(r"line \d+: ", str(error))
        else:
            assert records.dumps(records.loads(written := records.dumps(game))) == written

    check()


def test_a_file_of_records():
    each_file(
        "games.txt", a_record() * 2, lambda path: [*map(records.dumps, records.read(path))], 80
    )


def test_a_deal_file():
    def read(path):
        for deal in read_deals(path):
            assert Deal(deal.hands, deal.kitty, deal.dealer) == deal

    row = ",".join([*map(" ".join, (*calls.DEAL.hands, calls.DEAL.kitty)), "3", "1"])
    headings = "seat_0,seat_1,seat_2,seat_3,kitty,dealer,format_version"
    each_file("deals.csv", f"Club night\n{headings}\n{row}\n{row}\n", read, 150)


@pytest.mark.filterwarnings("ignore:.*has no effect")
def test_a_recipe():
    def read(path):
        for stage in parse_recipe(recipe_text(path), path).stage:
            assert 0 < stage.iterations + stage.seconds <= 10**9
            assert all(0 <= rate <= 1 for rate in stage.learning_rate)

    top = 'version = 1\nseed = 0\nrules = "basic"\nstart_from = ""\n'
    each_file("mine.toml", top + EVERY_METHOD, read, 200)


def test_a_runs_notes():
    path = Path(calls.unstarted_run(), "run.json")
    used = ("version", "seed", "minutes", "ranks")
    about = {key: value for key, value in json.loads(path.read_text()).items() if key in used}

    @examples(80)
    @given(spoilt_json(about))
    def check(text):
        path.write_text(text)
        if found := attempt(read_launch, path.parent)[0]:
            seed, minutes, ranks = found.seed, found.minutes, found.ranks
            assert (type(seed), type(minutes or 0.0), type(ranks)) == (int, float, int)

    check()


REPLY = {"id": 1, "action": "PASS"}
replies = spoilt_json(REPLY).map(str.encode) | files(json.dumps(REPLY))
replies |= json_values.map(lambda value: json.dumps(value).encode())


@examples(150)
@given(replies)
def test_a_programs_reply(line):
    read, error = attempt(checked_reply, line, 1)
    if error:
        assert 'expected one line such as {"id": 1' in str(error)
    else:
        reply = json.loads(line)
        assert (repr(float(reply["id"])), reply["action"]) == ("1.0", read["action"])
        assert reply["id"] is not True


def test_a_program_that_prints_anything():
    script = "import sys; input(); sys.stdout.buffer.write(open('reply', 'rb').read())"
    agent, view = load(f"cmd:{shlex.join([sys.executable, '-ISc', script])}"), Game(seed=0).view()

    @examples(15)
    @given(replies)
    def check(line):
        Path("reply").write_bytes(line)
        with agent:
            chances, error = attempt(agent.probabilities, Views([view]))
        if error:
            assert isinstance(error, AgentError)
            assert error.view == view
        else:
            assert chances.argmax() in view.legal_actions()

    check()
