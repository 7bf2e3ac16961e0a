"""The page in a real browser, as a person would use it."""

import re
from pathlib import Path

import pytest

from env500 import ACTIONS, Deal, Game, agents, records
from tests.table.serving import with_calls

WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
DOUBLE_TAP = 500  # ms. A tap sooner than this after a move may be ignored, as the second of a pair.


def soak(*case):
    return pytest.param(*case, marks=pytest.mark.soak)


def dealt(rules="australian"):
    """Seat 0 calls first, and holds the joker and both red jacks."""
    deal = Game(rules, seed=1).deal
    top = ["JOKER", "HJ", "DJ"]
    cards = top + [c for pile in (*deal.hands, deal.kitty) for c in pile if c not in top]
    hands = [cards[start : start + 10] for start in range(0, len(cards) - 3, 10)]
    return Game(rules, 1, Deal(hands, cards[-3:], dealer=len(hands) - 1))


@pytest.fixture
def sit(browser):
    pages, faults = [], []

    def open_page(table, size=WIDE):
        page = browser.new_context(viewport=size, has_touch=size is NARROW).new_page()
        page.context.set_default_timeout(180_000)  # a kernel may have to be compiled
        page.add_init_script("localStorage.setItem('pace', '0')")
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith(table.address) or faults.append(r.url))
        page.goto(table.address)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert faults == []


def settle(page):
    """Until it is the person's turn, or the hand is over."""
    page.wait_for_selector("#me .acting, #onward")


def moving(page, action):
    turn = page.get_attribute("body", "data-turn")
    action()
    page.wait_for_selector(f'body:not([data-turn="{turn}"])')
    settle(page)
    if page.viewport_size == NARROW:
        page.wait_for_timeout(DOUBLE_TAP)


def make(page, action, press="click"):
    def touch(name):
        getattr(page, press)(f'#felt [data-action="{name}"]')

    if action.startswith("JOKER:"):
        touch("JOKER")
    if action[0].isdigit() or "MISERE" in action:
        touch(action)
        moving(page, lambda: getattr(page, press)("#confirm"))
    else:
        moving(page, lambda: touch(action))


def cards_in(page, where):
    return page.eval_on_selector_all(f"{where} .card", "all => all.map(c => c.dataset.card)")


def play_out(page, table, press="click"):
    """As `rules` would, checking at each turn that the page shows what the seat knows."""
    player = agents.load("rules")
    settle(page)
    while not page.locator("#onward").count():
        game = table.served.match.game.copy()
        view = game.view()
        assert cards_in(page, "#hand") == list(view.hand)
        assert cards_in(page, "#others") == list(view.open_hand)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if view.phase != "discard":
            make(page, ACTIONS[player.choose(view)], press)
            continue
        while game.phase == "discard":
            game.play(player.choose(game.view()))
        for card in game.discards:
            getattr(page, press)(f'#hand [data-action="{card}"]')
        moving(page, lambda: getattr(page, press)("#confirm"))


@pytest.mark.parametrize(
    ("rules", "calls", "seat", "own_call", "outcome", "size"),
    [
        ("australian", "", 0, "7H", "You .* 7♥", WIDE),
        soak("basic", "", 0, "6NT", "You .* 6NT", NARROW),
        soak("australian", "7S", 1, "MISERE", "You .* misère", WIDE),
        soak("australian", "7S OPEN_MISERE", 2, "PASS", "Right .* open misère", NARROW),
        soak("club", "OPEN_MISERE", 2, "PASS", "Partner .* open misère", WIDE),
        soak("australian", "", 3, "PASS", "Thrown in", WIDE),
        soak("american", "", 0, "7D", "You .* 7♦", NARROW),
        soak("american", "7NT", 1, "PASS", "Right .* 7NT", WIDE),
        ("american", "", 2, "MISERE", "You .* misère", WIDE),
        soak("players=3", "7S OPEN_MISERE", 2, "PASS", "Right .* open misère", NARROW),
        soak("american", "", 1, "PASS", "Thrown in", NARROW),
    ],
)
def test_a_hand_of_each_kind(serve, sit, rules, calls, seat, own_call, outcome, size):
    table = serve(with_calls(dealt(rules), calls), "always_pass", seat)
    page, press = sit(table, size), "tap" if size is NARROW else "click"
    settle(page)
    make(page, own_call, press)
    play_out(page, table, press)
    (result,) = records.load("match-1.txt").results
    assert re.match(outcome, page.inner_text("#prompt"))
    assert str(result.scores[seat % len(result.scores)]) in page.inner_text("#sheet")
    page.wait_for_selector("#review .card")
    assert len(set(cards_in(page, "#review"))) == 10 * len(result.deal.hands) + 3
    page.click("#show-rules")
    page.wait_for_selector("#rules[open]")
    primer, played_by = page.inner_text("#primer"), result.rules
    assert re.findall(r"with (\d+) cards", primer) == [str(10 * played_by.players + 3)]
    assert ("In open misère" in primer) == (played_by.misere and played_by.open_misere)
    assert ("a score above 490." in primer) == bool(played_by.defenders_cap)


@pytest.mark.soak
def test_the_bowers_join_the_trumps_and_an_illegal_choice_says_why(serve, sit):
    table = serve(dealt(), "always_pass")
    page = sit(table)
    page.click("[data-action=MISERE]", force=True)
    assert "it needs a standing bid of 7♠" in page.inner_text("#prompt")
    page.click('[data-action="7H"]')
    assert cards_in(page, "#hand")[:3] == ["JOKER", "HJ", "DJ"]
    moving(page, lambda: page.click("#confirm"))
    assert page.get_attribute("#hand [data-action=DJ]", "aria-label").endswith("left bower")

    table = serve(with_calls(dealt(), "7H PASS PASS PASS"), seat=1)
    page = sit(table)
    settle(page)
    before = table.scene
    page.click("#hand .barred", force=True)
    assert "were led and you hold" in page.inner_text("#prompt")
    assert table.scene == before


@pytest.mark.soak
def test_the_joker_is_led_with_a_suit(serve, sit):
    game = with_calls(dealt(), "7NT PASS PASS PASS")
    table = serve(with_calls(game, " ".join(game.hands[0][-3:])))
    page = sit(table)
    make(page, "JOKER:C")
    assert table.served.match.game.tricks[0].plays[0].action == "JOKER:C"
    assert "You won" in page.inner_text("#last-trick")


@pytest.mark.soak
def test_a_double_click_is_one_move(serve, sit):
    game = with_calls(dealt(), "7H PASS PASS PASS")
    table = serve(with_calls(game, " ".join(game.hands[0][-3:])))
    page = sit(table)
    make(page, "JOKER")
    page.dispatch_event("#hand button", "click", {"detail": 2})
    make(page, "DJ")
    assert [trick.plays[0].action for trick in table.served.match.game.tricks] == ["JOKER", "DJ"]


def test_a_whole_hand_by_keyboard(serve, sit):
    table = serve(dealt(), "always_pass")
    page = sit(table)
    settle(page)
    for key in ("ArrowDown", "ArrowRight", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    moving(page, lambda: page.keyboard.press("Enter"))
    moving(page, lambda: page.keyboard.press("u"))
    assert table.served.match.game.calls == ()
    make(page, "7H")
    for _ in range(3):
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")
    while not page.locator("#onward").count():
        moving(page, lambda: page.keyboard.press("Enter"))
    assert records.load("match-1.txt").results[0].contract == "7H"
    moving(page, lambda: page.keyboard.press("Enter"))
    assert table.scene["hand_number"] == 1


@pytest.mark.soak
def test_the_coach_and_the_duplicate_score(serve, sit):
    table = serve(dealt("basic"), rival="cautious")
    page = sit(table)
    page.click("#hint")
    page.wait_for_selector("#felt .suggested")
    assert "±" in page.inner_text("#advice")
    play_out(page, table)
    page.wait_for_selector("#decisions details:first-child table", state="attached")
    with page.expect_popup() as replay:
        page.click("#replay")
    replay.value.wait_for_selector("#drawn use", state="attached")
    moving(page, lambda: page.click("#onward"))
    play_out(page, table)
    page.wait_for_selector("#difference b")
    assert "over 1 hand" in page.inner_text("#difference")
    assert "left out" in page.inner_text("#duplicate")


@pytest.mark.soak
def test_a_reload_the_rules_and_a_new_match_with_an_awkward_name(serve, sit):
    name = "<img src=x onerror=alert(1)>.py"
    Path(name).write_text("def choose(view):\n    return view.legal_actions()[0]\n")
    table = serve(dealt(), name)
    page = sit(table)
    make(page, "7H")
    page.reload()
    settle(page)
    assert len(cards_in(page, "#hand")) == 13
    assert (page.text_content(".Left .agent"), page.locator("img").count()) == (name, 0)
    page.click("#show-setup")
    page.select_option("#new-rules", "american (3 players)")
    page.select_option("#new-Left", "neural-1")
    page.click("#setup .main")
    page.wait_for_selector("#setup-fault:has-text('neural-1')")
    page.select_option("#new-Left", "neural")
    page.select_option("#new-house-0", "yes")
    moving(page, lambda: page.click("#setup .main"))
    page.click("#show-rules")
    page.wait_for_selector("#rules[open]")
    assert "33 cards" in page.inner_text("#primer")
    assert "called an inkle" in page.inner_text("#primer")
    assert "calls once more" not in page.inner_text("#primer")
    assert records.load("match-2.txt").names == ("you", "neural", name)


@pytest.mark.soak
def test_a_failed_agent_can_be_tried_again(serve, sit):
    Path("shy.py").write_text("def choose(view):\n    return open('call.txt').read()\n")
    page = sit(serve(with_calls(dealt(), "7H"), "shy.py"))
    page.wait_for_selector("#trouble:has-text('Left failed')")
    Path("call.txt").write_text("PASS")
    moving(page, lambda: page.click("#trouble button"))
    assert page.is_hidden("#trouble")
