"""The render modes of the environments."""

import gymnasium

from env500.engine.native import Array
from env500.game.game import Game
from env500.game.view import View
from env500.render.layout import game_picture, view_picture
from env500.support.checks import one_of, require_extra

RENDER_MODES = ["ansi", "human", "rgb_array"]


def checked_render_mode(mode: str | None) -> str | None:
    if mode is not None and one_of("render_mode", mode, RENDER_MODES) == "rgb_array":
        require_extra("rgb_array", "analysis", "PIL")
    return mode


def rendered(table: Game | View, mode: str | None) -> str | Array | None:
    """Draw a game or a view."""
    if mode == "ansi":
        return str(table)
    if mode == "rgb_array":
        from env500.render.drawing import pixels

        return pixels(game_picture(table) if isinstance(table, Game) else view_picture(table))
    if mode == "human":
        print(table, end="\n\n")
    else:
        gymnasium.logger.warn("render() does nothing: no render_mode was given")
    return None
