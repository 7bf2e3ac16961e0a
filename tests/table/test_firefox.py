"""The main path in Firefox, which Playwright can drive only in a build of its own."""

import shutil

import pytest

from env500 import ACTIONS, agents
from tests.table.phases import dealt

FIREFOX, DRIVER = (
    shutil.which("firefox-esr") or shutil.which("firefox"),
    shutil.which("geckodriver"),
)


@pytest.mark.soak
@pytest.mark.skipif(not (FIREFOX and DRIVER), reason="needs Firefox and geckodriver on PATH")
def test_a_hint_a_match_its_review_and_its_replay(serve):
    from selenium import webdriver
    from selenium.webdriver.support.wait import WebDriverWait

    table, player = serve(dealt(scores=(490, 0)), "always_pass"), agents.load("rules")
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as firefox:
        waiting = WebDriverWait(firefox, 180, poll_frequency=0.05)

        def find(selector):
            return waiting.until(lambda _: firefox.find_element("css selector", selector))

        def click(selector):
            waiting.until(
                lambda _: firefox.execute_script("return !document.getAnimations().length")
            )
            find(selector).click()

        firefox.get(table.address)
        click("#pace [value='350']")
        click("#hint")
        find("#bids .suggested")
        while (match := table.served.match).game.phase != "over":
            game, turn = match.game.copy(), table.served.turn
            if game.seat == match.seat:
                find(f"[data-turn='{turn}'] #me .acting")
                phase = game.phase
                for _ in range(3 if phase == "discard" else 1):
                    action = ACTIONS[player.choose(game.view())]
                    game.play(action)
                    click(f"[data-action='{action}']")
                if phase != "play":
                    click("#confirm")
            find(f"body:not([data-turn='{turn}'])")
        assert find("#result h2").get_property("textContent") == "We win the match!"
        click("#show-review")
        waiting.until(lambda _: "sound" in find("#summary").text)
        click("#show-replay")
        firefox.switch_to.frame(find("iframe"))
        assert find("#move").text.startswith("You call")
