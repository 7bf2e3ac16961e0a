from types import SimpleNamespace

import pytest

import env500
from env500.render.replay import _in_words
from env500.render.text import spelt
from tests.helpers import play

NAME = "</script><img src=x onerror=window.hacked=1>"


@pytest.fixture(scope="module")
def game():
    """A played hand, a thrown-in one, and one in progress."""
    game, agent = env500.Game(seed=3), env500.agents.load("rules")
    play(game, "7H PASS PASS PASS")
    while not game.results:
        game.play(agent.choose(game.view()))
    play(game, "PASS PASS PASS PASS 6S")
    game.names = (NAME, "b", "c", "d")
    return game


def faces(page):
    drawn = page.eval_on_selector_all("#drawn use[x]", "all => all.map(u => u.href.baseVal)")
    return {href.split("-")[1] for href in drawn} - {"back"}


def test_the_page_steps_and_hides_in_a_real_browser(browser, game, cli, tmp_path):
    env500.records.save(game, tmp_path / "match.txt")
    assert cli("replay", tmp_path / "match.txt")[0] == 0
    page, errors, requests = browser.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "match.txt.html").as_uri())
    hand = game.results[0]
    assert len(faces(page)) == 43
    assert page.inner_text("#move") == f"Seat {hand.bidder} calls 7♥"

    for _ in range(7):
        page.keyboard.press("ArrowRight")
    lead = env500.search.review(hand)[3]
    assert page.inner_text("#move") == f"Seat {hand.bidder} plays {spelt(lead.action)}"
    rows = [row.split("\t") for row in page.locator("tbody tr").all_inner_texts()]
    assert {r[0]: int(r[2]) for r in rows} == {spelt(a): n for a, n in lead.results.items()}
    assert sum(int(row[1][:-1]) for row in rows) == pytest.approx(100, abs=5)

    defender = (hand.bidder + 1) % 4
    page.keyboard.press(str(defender))
    assert faces(page) == set(hand.deal.hands[defender])
    assert page.is_hidden("#options")
    page.fill("#step", "4")
    assert page.inner_text("#move") == f"Seat {hand.bidder} discards"

    page.keyboard.press("End")
    assert page.inner_text("#count") == "47 / 47"
    page.click("#on")
    page.keyboard.press("End")
    assert page.inner_text("#move") == "thrown in"
    assert page.locator("#hand option").count() == 3
    assert "</script><img" in page.text_content("#drawn")
    assert (errors, len(requests), page.evaluate("window.hacked")) == ([], 1, None)


@pytest.mark.soak
def test_it_works_inline_in_a_notebooks_frame(browser, game):
    agent = env500.agents.load("rules")
    agent.name = NAME
    page = browser.new_page()
    page.set_content(env500.replay(game.results[0], agent)._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("#on").click()
    assert frame.locator("#count").inner_text() == "1 / 47"
    assert frame.locator("#agent").text_content() == NAME


def test_bad_requests_are_explained(game, cli, tmp_path):
    record = tmp_path / "match.txt"
    env500.records.save(game, record)
    assert "has no game 2" in cli("replay", record, "--game", 2)[2]
    assert "would replace" in cli("replay", record, "--out", record)[2]
    (tmp_path / "other.txt").write_text("precious")
    assert cli("replay", record, "--out", tmp_path / "other.txt")[0] == 1
    assert (tmp_path / "other.txt").read_text() == "precious"
    confused = env500.agents.load("rules")
    confused.probabilities = lambda views: [[float("nan")] * 75] * len(views)
    with pytest.raises(env500.agents.AgentError, match="must give probabilities"):
        env500.replay(game, confused)
    endless = env500.Game(seed=0)
    play(endless, "PASS " * 4 * 201)
    with pytest.raises(ValueError, match="up to 200 hands"):
        env500.replay(endless)


def test_only_its_own_page_is_replaced_unless_forced(cli, tmp_path):
    record, page = tmp_path / "match.txt", tmp_path / "index.html"
    env500.records.save(env500.Game(seed=0), record)
    command = ("replay", record, "--out", page, "--agent", "rules")
    page.write_text(mine := "<!doctype html>\n<title>500 replay</title>")
    status, _, err = cli(*command)
    assert (status, page.read_text()) == (1, mine)
    assert f"{page} exists" in err
    assert "--force" in err
    assert cli(*command, "--force")[0] == cli(*command)[0] == 0
    assert "<svg" in page.read_text("utf-8")
    assert "would replace the record" in cli("replay", record, "--out", record, "--force")[2]


@pytest.mark.parametrize("is_bidder", [True, False])
def test_a_card_that_decides_a_misere_is_not_said_to_lose_a_trick(is_bidder):
    position = SimpleNamespace(contract="MISERE", bidder=0)
    words = _in_words(position, SimpleNamespace(lost=1, seat=0 if is_bidder else 1))
    assert words == f"It lets the {'defence beat the misère' if is_bidder else 'misère make'}."
