"""The page fits any screen, in every phase."""

import pytest

from env500.arena import compare
from tests.table.phases import dealt, phases

SIZES = [(320, 568), (375, 553), (390, 664), (844, 390), (1280, 720), (1920, 1080)]
# Each must lie within the window, and a tap on it must reach it.
_FAULTS = """() => {
  const over = document.querySelector("#result:not([hidden])");
  const own = over ? "#result button" : "#hand button, #bids button, #actions button, .open .card";
  const faults = [...document.querySelectorAll(`body > header button, ${own}`)].filter(each => {
    if (!each.checkVisibility()) return each.id !== "menu";
    const box = (each.querySelector(".card") ?? each).getBoundingClientRect();
    const isCard = each.closest("#hand, .open");
    const strip = each.getBoundingClientRect();
    const x = each.matches(".card") ? strip.x + 4 : strip.x + strip.width / 2;
    const hit = document.elementFromPoint(x, strip.y + strip.height / 2);
    const fits = Math.min(box.left, box.top, innerWidth - box.right, innerHeight - box.bottom) >= 0;
    return !fits || !each.contains(hit) || box.height < (isCard ? 40 : 24);
  }).map(each => each.dataset.action ?? each.dataset.card ?? each.id);
  const { scrollWidth, scrollHeight } = document.documentElement;
  return scrollWidth > innerWidth || scrollHeight > innerHeight ? [...faults, "scrolls"] : faults;
}"""
_LONG_HINT = "Discard 10♠ 10♣ 10♦. With no spades or clubs left you make it about 64% of the time, "
_LONG_HINT += "and that is worth about 125 points more than 10♠ 10♣ 10♥."


@pytest.mark.parametrize("phase", phases())
def test_the_hand_and_the_buttons_are_in_view(serve, sit, phase):
    game, seat = phases()[phase]
    table = serve(game, seat=seat)
    page = sit(table, pace=1400, reduced_motion="reduce")
    page.route("**/api/step", lambda request: None)
    if game.results:
        page.wait_for_selector("#onward")
    if phase == "joker":
        page.click("[data-action=JOKER]")
    for prompt in (page.text_content("#prompt"), _LONG_HINT):
        page.evaluate("text => document.getElementById('prompt').textContent = text", prompt)
        for width, height in SIZES:
            page.set_viewport_size({"width": width, "height": height})
            assert page.evaluate(_FAULTS) == [], (width, height, prompt)


def test_it_fills_a_large_window_and_follows_the_theme(serve, sit):
    table, brightness = serve(dealt()), {}
    for theme in ("light", "dark"):
        page = sit(table, SIZES[-1], color_scheme=theme)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        brightness[theme] = int(colour.split(",")[1])
    assert brightness["dark"] < 50 < 200 < brightness["light"]
    felt, card = (page.locator(each).first.bounding_box() for each in ("#felt", "#hand .card"))
    assert felt["width"] > 1400
    assert felt["height"] > 950
    assert card["height"] > 200


def test_the_arenas_report_can_be_read_on_a_phone(browser, tmp_path):
    compare("rules", "cautious", deals=50, seed=0, workers=1).save_report(tmp_path / "report.html")
    page = browser.new_page(viewport={"width": 360, "height": 640})
    page.goto((tmp_path / "report.html").as_uri())
    shrunk = page.eval_on_selector_all("img", "all => all.map(i => i.width / i.naturalWidth)")
    assert len(shrunk) == 2
    assert min(shrunk) > 0.8
    lines_and_words = """all => all.map(heading => {
      const text = document.createRange();
      text.selectNodeContents(heading);
      return [new Set([...text.getClientRects()].map(box => box.y)).size, heading.textContent];
    })"""
    for lines, words in page.eval_on_selector_all("th", lines_and_words):
        assert lines <= max(1, len(words.split())), words
    assert page.evaluate("document.documentElement.scrollWidth") == 360
