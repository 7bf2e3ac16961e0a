"""Playing on the page, in a real browser: each move is made, meant and told."""

import re
import threading
from pathlib import Path

import pytest

from env500 import records
from tests.table.browsing import PHONE, cards_in, choose, confirm, make, moving, play_out, settle
from tests.table.phases import after, dealt
from tests.table.serving import with_calls


def soak(*case):
    return pytest.param(*case, marks=pytest.mark.soak)


def history(table):
    return [move.action for move in table.served.match.game.history]


def picked(page):
    return page.eval_on_selector_all("[aria-pressed=true]", "all => all.map(b => b.dataset.action)")


@pytest.mark.parametrize(
    ("rules", "calls", "seat", "own_call", "outcome"),
    [
        soak("basic", "", 0, "6NT", "You .* 6NT"),
        soak("australian", "7S", 1, "MISERE", "You .* misère"),
        soak("australian", "7S OPEN_MISERE", 2, "PASS", "Right .* open misère"),
        soak("club", "OPEN_MISERE", 2, "PASS", "Partner .* open misère"),
        soak("australian", "", 3, "PASS", "Thrown in"),
        soak("american", "7NT", 1, "PASS", "Right .* 7NT"),
        ("american", "", 2, "MISERE", "You .* misère"),
        soak("players=3", "7S OPEN_MISERE", 2, "PASS", "Right .* open misère"),
    ],
)
def test_a_hand_of_each_kind(serve, sit, rules, calls, seat, own_call, outcome):
    table = serve(with_calls(dealt(rules), calls), "always_pass", seat)
    page = sit(table)
    settle(page)
    make(page, own_call)
    play_out(page, table)
    (result,) = records.load("match-1.txt").results
    assert re.search(outcome, page.inner_text("#result"))
    assert str(result.scores[seat % len(result.scores)]) in page.inner_text("#result .total")
    assert cards_in(page, "#hand") == []


def play_match(page, table, press):
    play_out(page, table, press)
    while table.served.match.game.phase != "over":
        confirm(page, "#onward", press)
        play_out(page, table, press)
    assert "the match" in page.inner_text("#result h2")


@pytest.mark.parametrize("press", ["keys", soak("tap")])
def test_a_whole_match_by_one_means_is_told_move_by_move(serve, sit, press):
    table = serve(dealt(scores=(330, 330)), "always_pass")
    page = sit(table, PHONE, has_touch=press == "tap")
    play_match(page, table, press)
    last = table.served.match.game.results[-1]
    dealing, *moves, result = page.locator("[role=log] p").all_text_contents()
    assert dealing.count(";") == 9
    assert len(moves) == len(last.history)
    assert sum("the trick" in line for line in moves) == 10
    assert re.fullmatch(r"You (bid|pass).*", next(line for line in moves if line.startswith("You")))
    assert result.endswith("We win the match!")


def test_a_bid_waits_for_its_button_and_can_be_let_go(serve, sit):
    table = serve(dealt(), "always_pass")
    page = sit(table)
    assert page.evaluate("document.activeElement === document.body")
    choose(page, "7H")
    assert picked(page) == ["7H"]
    choose(page, "7H")
    page.dblclick('[data-action="8S"]')
    assert picked(page) == []
    choose(page, "6C")
    page.keyboard.press("Escape")
    page.click("[data-action=MISERE]", force=True)
    assert "it needs a standing bid of 7♠" in page.inner_text("#prompt")
    assert (picked(page), history(table), page.is_disabled("#confirm")) == ([], [], True)


def test_a_hint_moves_no_button_and_keys_do_not_reach_under_the_panels(serve, sit):
    table = serve(dealt())
    page = sit(table, PHONE)
    place = page.locator("[data-action=PASS]").bounding_box()
    choose(page, "ask")
    page.wait_for_selector("[data-action=figures]")
    assert page.locator("[data-action=PASS]").bounding_box() == place
    page.focus("#menu")
    for key in ("Enter", "p", "ArrowRight", "Tab"):
        page.keyboard.press(key)
    assert (page.evaluate("document.activeElement.id"), history(table)) == ("show-rules", [])


def test_a_fourth_discard_is_refused(serve, sit):
    page = sit(serve(after("7H PASS PASS PASS")))
    cards = cards_in(page, "#hand")[-4:]
    for card in cards:
        choose(page, card)
    assert picked(page) == cards[:3]
    assert "You have chosen 3" in page.inner_text("#prompt")


def test_only_the_person_moves_the_focus(serve, sit):
    table = serve(after("7H", 3))
    page = sit(table)
    make(page, "JOKER")
    page.dispatch_event("#hand button", "click", {"detail": 2})  # the rest of a double click
    for key in (" ", "Enter"):
        page.keyboard.press(key)
    page.focus("#undo")
    make(page, "DJ")
    page.keyboard.press(" ")
    make(page, "HJ")
    moving(page, lambda: page.dblclick("#undo", delay=100))
    page.focus('[data-action="HJ"]')
    moving(page, lambda: page.keyboard.press("Enter") or page.focus("#show-rules"))
    page.keyboard.press("Enter")
    page.wait_for_selector("#rules[open]")
    leads = [trick.plays[0].action for trick in table.served.match.game.tricks]
    assert leads == ["JOKER", "DJ", "HJ"]
    assert table.served.match.game.trick == ()


def test_what_cannot_be_taken_back_asks_first(serve, sit):
    table = serve(dealt(), "always_pass", rival="cautious")
    page = sit(table)
    make(page, "PASS")
    page.wait_for_selector("#difference b")
    confirm(page, "#onward")
    for button, warning in (("#hint", "leaves this hand out"), ("#undo", "goes back to hand 1")):
        page.click(button)
        assert warning in page.inner_text("#sure")
        page.keyboard.press("Enter")  # the safe answer has the focus
    assert (table.served.match.duplicate.left_out, table.scene["hand_number"]) == (set(), 1)
    page.click("#undo")
    confirm(page, "#yes")
    assert table.scene["hand_number"] == 0


def test_a_slow_rival_and_a_slow_hint_hold_up_no_move(serve, sit, monkeypatch):
    may_end = threading.Event()
    for slow in ("env500.table.table.play_again", "env500.table.coach.hint_report"):
        monkeypatch.setattr(slow, lambda *_: may_end.wait() and int("late"))
    table = serve(dealt(), "always_pass", rival="rules")
    page = sit(table)
    make(page, "PASS")
    confirm(page, "#onward")
    page.keyboard.press("h")
    page.click("#yes")
    for _ in range(8):
        page.keyboard.press("h")
    make(page, "7H")
    play_out(page, table)
    may_end.set()
    assert len(table.served.match.game.results) == 2


def test_played_cards_keep_their_marks_and_a_barred_one_says_why(serve, sit):
    table = serve(with_calls(after("7H", 3), "DJ"), seat=1)
    page = sit(table)
    assert page.inner_text("#trick .Right").split()[-2:] == ["bower", "led"]
    assert page.get_attribute("#trick .card", "aria-label") == "jack of diamonds, left bower"
    page.click("#hand .barred", force=True)
    assert "were led and you hold" in page.inner_text("#prompt")
    page = sit(serve(after("7NT", 3)))
    make(page, "JOKER:C")
    assert re.search(r"You won\s+Joker as ♣", page.inner_text("#last-trick"))


def test_misere_says_who_sits_out_and_whose_cards_are_face_up(serve, sit):
    page = sit(serve(after("7S OPEN_MISERE", 5), seat=1), pace=1400)
    assert "Everyone can see your cards" in page.inner_text("#prompt")
    page = sit(serve(after("7S OPEN_MISERE", 3), seat=3), pace=1400)
    assert "you sit this hand out" in page.inner_text("#prompt")
    page.evaluate("""() => {
      const later = setTimeout;
      window.pauses = [];
      window.setTimeout = (act, pause) => later(act, pause, pauses.push(pause));
    }""")
    page.click("text=Skip to the result")
    page.wait_for_selector("#onward")
    assert page.evaluate("pauses.slice(-3)") == [0, 0, 0]
    page.evaluate("pauses.length = 0")
    page.click("#show-setup")
    page.click("#setup .main")  # an agent calls first, at the usual pace again
    page.wait_for_function("() => pauses.some(pause => pause >= 1400)")


def test_a_restart_shows_the_result_and_the_sheet_reads_as_on_paper(serve, sit):
    page = sit(serve(after("6H", 99, "club", (120, 480))))
    page.wait_for_selector("#onward")

    def rows(where):
        return [row.split("\t") for row in page.locator(f"{where} tr").all_inner_texts()]

    assert rows("#result")[2:] == [
        ["Made 6♥", "+100", ""],
        ["2 tricks in defence", "", "+20"],
        ["Tricks cannot lift a score above 490", "", "-10"],
        ["Total", "220", "490"],
    ]
    assert rows("#sheet") == [
        ["Hand", "Contract", "Tricks", "Us", "Them"],
        ["1", "You made 6♥", "8", "+100", "+10"],
        ["", "Total", "", "220", "490"],
    ]


def test_a_win_and_a_loss_differ(serve, sit):
    for seat, headline in enumerate(("We win the match!", "They win the match")):
        page = sit(serve(after("6H", 99, scores=(490, 0)), seat=seat))
        assert page.inner_text("#result h2") == headline
        assert page.locator(".confetti").count() == (seat == 0)


def test_new_match_explains_and_keeps_its_choices(serve, sit):
    name = "<img src=x onerror=alert(1)>.py"
    Path(name).write_text("def choose(view):\n    return view.legal_actions()[0]\n")
    page = sit(serve(dealt("club, slam=no"), name))
    assert (page.text_content(".Left .agent"), page.locator("img").count()) == (name, 0)
    page.click("#show-rules")
    page.wait_for_selector("#rules[open]")
    primer = " ".join(page.inner_text("#primer").split())
    assert "The Club rules, but with no bonus for ten tricks." in primer
    assert "between 7NT and 8♠" in primer
    page.keyboard.press("Escape")

    kept = Path("match-1.txt").read_text()
    page.click("#show-setup")
    page.select_option("#new-Left", "neural-1")
    page.select_option("#new-rules", "American")
    assert page.input_value("#new-Left") == "neural-1"
    assert "knows only the Australian rules" in page.inner_text("#new-Left-field")
    assert "Three players" in page.inner_text("#new-rules-field")
    page.click("#setup .main")
    page.wait_for_selector("#setup-fault:has-text('neural-1')")
    page.select_option("#new-Left", "neural")
    page.check("#new-house-0")
    confirm(page, "#setup .main")
    page.click("#show-rules")
    page.wait_for_selector("#rules[open]")
    primer = page.inner_text("#primer")
    assert all(words in primer for words in ("33 cards", "an inkle", "higher of the other two"))
    assert records.load("match-2.txt").names == ("you", "neural", name)
    assert Path("match-1.txt").read_text() == kept


def test_a_second_tab_follows_without_storage_and_names_the_file_at_the_end(serve, sit):
    table = serve(dealt(), "always_pass")
    blocked = "Object.defineProperty(window, 'localStorage', { get() { throw Error('no') } })"
    first, second = sit(table), sit(table, script=blocked)
    make(first, "7H")
    second.wait_for_selector("#hand .new")
    assert len(cards_in(second, "#hand")) == 13
    second.route("**/api/*", lambda request: request.abort())
    second.wait_for_selector("#trouble:has-text('env500 table --resume match-1.txt')")
    second.unroute("**/api/*")
    second.wait_for_selector("#trouble", state="hidden")


def test_a_failing_agent_can_be_tried_again_or_stood_in_for(serve, sit):
    Path("shy.py").write_text("def choose(view):\n    return open('call.txt').read()\n")
    table = serve(dealt(), "shy.py", seat=3, rival="rules")
    page = sit(table)
    page.wait_for_selector("#trouble:has-text('Left failed')")
    page.click("#stand-in")
    page.click("#yes")
    page.wait_for_selector("#trouble:has-text('Partner failed')")
    assert (len(history(table)), table.served.match.duplicate.left_out) == (1, {0})
    Path("call.txt").write_text("PASS")
    page.click("text=Try again")
    page.wait_for_selector("#trouble", state="hidden")


_NOTING = """
localStorage.pace = 350;
const animate = Element.prototype.animate;
window.moved = [];
Element.prototype.animate = function (...given) {
  const where = this.closest("#hand, #trick")?.id ?? (this.matches(".flying") ? "off" : "others");
  moved.push(`${where} ${this.dataset.card}`);
  return animate.apply(this, given);
};
"""


@pytest.mark.parametrize("motion", ["no-preference", "reduce"])
def test_cards_are_dealt_taken_played_and_swept_unless_motion_is_reduced(serve, sit, motion):
    table = serve(dealt(), "always_pass")
    page = sit(table, script=_NOTING, reduced_motion=motion)
    assert page.locator("#kitty .back").count() == 3
    make(page, "7H")
    assert page.is_hidden("#kitty")
    for card in cards_in(page, "#hand")[-3:]:
        choose(page, card)
    confirm(page)
    make(page, "JOKER")
    page.wait_for_selector("#trick .card", state="detached")
    assert page.inner_text("#pile-You") == "1"
    moved = set(page.evaluate("moved"))
    trick = [move.action for move in table.served.match.game.tricks[0].plays]
    wanted = {"hand JOKER", "others Left 9", f"hand {table.served.match.game.deal.kitty[0]}"}
    wanted |= {f"{where} {card}" for card in trick for where in ("trick", "off")}
    assert moved == set() if motion == "reduce" else moved >= wanted
