"""Using the page as a person would."""

from env500 import ACTIONS, agents

WIDE, PHONE = (1280, 720), (390, 664)
DOUBLE_TAP = 500  # ms. A tap sooner than this after a move may be ignored, as the second of a pair.


def settle(page):
    """Until it is the person's turn, or the hand is over."""
    page.wait_for_selector("#me .acting, #onward")


def moving(page, action):
    turn = page.get_attribute("body", "data-turn")
    action()
    page.wait_for_selector(f'body:not([data-turn="{turn}"])')
    settle(page)


def choose(page, target, press="click"):
    """A button, by its selector or its action."""
    selector = target if target.startswith("#") else f'#felt [data-action="{target}"]'
    if press == "keys":
        _focus_by_keys(page, selector)
        page.keyboard.press("Enter")
    else:
        getattr(page, press)(selector)


_WAY = """selector => {
  const goal = document.querySelector(selector), now = document.activeElement;
  const group = goal.parentElement, buttons = [...group.children];
  if (goal === now) return null;
  if (now.parentElement === group) {
    return buttons.indexOf(goal) > buttons.indexOf(now) ? "ArrowRight" : "ArrowLeft";
  }
  if (!now.matches("button") && goal.tabIndex < 0) return "ArrowRight";
  return now.compareDocumentPosition(goal) & Node.DOCUMENT_POSITION_FOLLOWING ? "Tab" : "Shift+Tab";
}"""


def _focus_by_keys(page, selector):
    for _ in range(40):
        if (key := page.evaluate(_WAY, selector)) is None:
            return
        page.keyboard.press(key)
    raise AssertionError(f"the keys do not reach {selector}")


def confirm(page, target="#confirm", press="click"):
    moving(page, lambda: choose(page, target, press))
    if press == "tap":
        page.wait_for_timeout(DOUBLE_TAP)


def make(page, action, press="click"):
    if action.startswith("JOKER:"):
        choose(page, "JOKER", press)
    if action[0].isdigit() or "MISERE" in action:
        choose(page, action, press)
        action = "#confirm"
    confirm(page, action, press)


def cards_in(page, where):
    return page.eval_on_selector_all(f"{where} .card", "all => all.map(c => c.dataset.card)")


def play_out(page, table, press="click"):
    """As `rules` would. The page must show what the seat knows, in an order that holds."""
    player, order = agents.load("rules"), None
    settle(page)
    while not page.locator("#onward").count():
        game = table.served.match.game.copy()
        view, shown = game.view(), cards_in(page, "#hand")
        assert sorted(shown) == sorted(view.hand)
        assert sorted(cards_in(page, "#others")) == sorted(view.open_hand)
        if view.phase == "play":
            order = order or shown
            assert shown == [card for card in order if card in shown]
        if view.phase != "discard":
            make(page, ACTIONS[player.choose(view)], press)
            continue
        while game.phase == "discard":
            game.play(player.choose(game.view()))
        for card in game.discards:
            choose(page, card, press)
        confirm(page, press=press)
