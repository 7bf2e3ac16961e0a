import contextlib

import pytest

from tests.table.browsing import WIDE
from tests.table.phases import dealt
from tests.table.serving import serving


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Start a table on a free port, in the test's own folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("env500.table.coach._SAMPLES", 64)
    monkeypatch.setattr("env500.table.setup.Game", dealt)  # a new match would have no seed
    with contextlib.ExitStack() as tables:
        yield lambda *arguments, **more: tables.enter_context(serving(*arguments, **more))


@pytest.fixture
def sit(browser):
    """Open a table's page. It must raise no error, and ask nothing of any other address."""
    contexts, faults = [], []

    def open_page(table, size=WIDE, pace=0, script="", **settings):
        viewport = dict(zip(("width", "height"), size, strict=True))
        contexts.append(browser.new_context(viewport=viewport, **settings))
        contexts[-1].set_default_timeout(180_000)  # a kernel may have to be compiled
        page = contexts[-1].new_page()
        page.add_init_script(script or f"try {{ localStorage.pace = {pace} }} catch {{}}")
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith(table.address) or faults.append(r.url))
        page.goto(table.address)
        page.wait_for_selector("body[data-turn]")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
