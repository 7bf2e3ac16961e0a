"""Hints, the review, the replay and duplicate mode, in a real browser."""

import re
import threading

from env500.table import coach
from tests.table.browsing import cards_in, make
from tests.table.phases import after, dealt, played_on
from tests.table.serving import with_calls


def overbid():
    """Seat 1 bids ten on nothing, in the match's second hand."""
    game = with_calls(dealt(), "PASS PASS PASS PASS")
    return played_on(with_calls(game, "10S PASS PASS PASS"))


def test_a_hint_says_that_it_is_coming_and_leads_with_one_move(serve, sit, monkeypatch):
    may_end, hint, asked = threading.Event(), coach.hint, []
    monkeypatch.setattr(
        coach, "hint", lambda *given: asked.append(may_end.wait(60)) or hint(*given)
    )
    page = sit(serve(dealt()), script="localStorage.pace = 0")
    page.clock.install()
    page.click("#hint")
    page.wait_for_selector("#prompt:has-text('The coach is thinking')")
    page.clock.fast_forward(5000)
    page.wait_for_selector("#prompt:has-text('has to compile')")
    may_end.set()
    page.wait_for_selector("#prompt:has-text('of the time')")
    said = page.inner_text("#prompt")
    assert re.fullmatch(r"Bid \d+\S+\. If it is left to you, it makes about \d+% [^.]+\.", said)
    page.reload()
    page.click("text=Figures")
    assert (page.inner_text("#prompt"), len(asked)) == (said, 1)
    assert page.locator("#bids .suggested").count() == 1
    assert "Points is how many more" in page.inner_text("#figures")


def test_the_review_opens_on_the_costliest_decision_and_goes_to_its_step(serve, sit, monkeypatch):
    report, asked = coach.verdict_report, []

    def failing_at_first(decision, agents):
        asked.append(decision.step)
        if len(asked) == 1:
            raise ValueError("it failed")
        return report(decision, agents)

    monkeypatch.setattr(coach, "verdict_report", failing_at_first)
    page = sit(serve(overbid(), seat=1))
    page.click("#show-review")
    page.wait_for_selector("#summary:has-text('1 not judged')")
    assert len(set(cards_in(page, "#review .held"))) == 43
    page.click("#decisions summary:has-text('not judged')")
    page.click("text=Try again")
    page.wait_for_selector(".grade.blunder")
    judged = len(asked)

    page.click("#review >> text=Close")
    page.click("#sheet >> text=You lost 10♠")
    page.wait_for_selector("#summary:has-text('1 blunder')")
    assert len(asked) == judged
    assert re.match(r"Call: 10♠\s*blunder", page.inner_text("#decisions details[open]"))
    assert page.locator("#decisions details[open]").count() == 1
    page.click("details[open] .to-replay")
    replay = page.frame_locator("iframe")
    assert replay.locator("#move").inner_text() == "You call 10♠"
    assert replay.locator("#coach").inner_text().startswith("Coach: Blunder.")
    assert replay.locator("#hand").inner_text().startswith("Hand 2: 10♠ by You, set")
    assert "eat" not in replay.locator("#drawn").text_content()
    assert replay.locator("#faults button").first.inner_text() == "You: 10♠"

    replay.locator("body").press("Escape")
    page.wait_for_selector("#replay", state="hidden")
    page.select_option("#whose", "Left")
    page.click("#decisions summary")
    assert "Before it: You 10♠." in page.inner_text("#decisions details[open]")
    page.click("#decisions summary:has-text('Trick') >> nth=-1")
    page.click("details[open] .to-replay >> nth=-1")
    assert replay.locator("#move").inner_text().startswith("Left plays")
    assert int(replay.locator("#count").inner_text().split()[0]) > 7


def test_a_failed_replay_says_so_in_words_and_can_be_tried_again(serve, sit, monkeypatch):
    table = serve(after("6H", 99))
    page = sit(table)
    with monkeypatch.context() as patch:
        patch.setattr(coach, "replay_page", lambda *_: int("no"))
        assert table.send("/replay/0")[1].startswith("The coach failed")
        page.click("#show-review")
        page.click("#show-replay")
        page.wait_for_selector("#replay :text('The coach failed')")
    page.click("#replay >> text=Try again")
    assert page.frame_locator("iframe").locator("#move").inner_text() == "You call 6♥"


def test_duplicate_shows_the_rivals_play_and_holds_its_interval_back(serve, sit):
    table = serve(dealt("basic"), "always_pass", rival="aggressive")
    page = sit(table)
    make(page, "PASS")
    page.click("#duplicate button")
    assert re.match(r"Rival calls \d", page.frame_locator("iframe").locator("#move").inner_text())
    duplicate = table.served.match.duplicate
    duplicate.carried = [10.0, -10.0] * 9 + [0.0] * 50
    page.wait_for_selector("#difference:has-text('An interval needs 1 more')")
    duplicate.carried += [30.0]
    page.wait_for_selector("#difference:has-text('The 95% interval is')")
