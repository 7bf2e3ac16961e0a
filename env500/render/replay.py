"""The replay page. Python draws every position; the page's script only chooses among them."""

import html
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from env500.agents import Agent, load
from env500.agents.asking import ask_probabilities
from env500.agents.loading import AgentLike
from env500.game.game import Game, HandResult
from env500.game.notation import ACTIONS
from env500.game.view import Views
from env500.render.drawing import SVG_OPENING, Label, Shape, definitions, markup
from env500.render.layout import Names, game_picture, view_picture
from env500.render.text import result_text, spelt
from env500.search import Verdict, review
from env500.support.checks import as_path, shown
from env500.support.files import write_file

MOST_HANDS = 200
_TEMPLATE = Path(__file__).with_name("replay.html")
_SIGNATURE = (
    b"""default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">\n"""
    b"<title>500 replay</title>"
)
_UNLIKELY = 0.005  # calls below this are left off the list
_FRAME_HEIGHT = 640


class Viewer(NamedTuple):
    """A person who is shown one hand of their own match."""

    seat: int
    names: Sequence[str]
    """What they call each seat."""
    hand: int
    """Its number in the match, from 0."""
    notes: Mapping[int, tuple[str, bool]]
    """By step: what the coach said of the move, and whether it found a fault."""

    def reworded(self, text: str) -> str:
        """With their names in place of the seats' numbers."""
        unnumbered = re.sub(r"Seats (\d) and (\d)", r"seat \1, seat \2", text)
        return re.sub(r"[Ss]eat (\d)", lambda found: self.names[int(found[1])], unnumbered)


class Replay:
    """A page that steps through a game. A notebook shows it inline.

    Args:
        page: its HTML.
    """

    def __init__(self, page: str) -> None:
        if not isinstance(page, str):
            raise TypeError(f"a Replay comes from env500.replay(game), not from {shown(page)}")
        self.html = page

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page, which needs no other file.

        Args:
            path: a file that is there is replaced.
        """
        write_file(as_path("path", path), self.html.encode("utf-8", "replace"))

    def _repr_html_(self) -> str:
        size = f"width:100%;height:{_FRAME_HEIGHT}px;border:0"
        page = html.escape(self.html)
        return (
            f'<div><iframe sandbox="allow-scripts" style="{size}" srcdoc="{page}"></iframe></div>'
        )


def is_replay(path: Path) -> bool:
    """Whether a file is a page that `Replay.save` wrote, in this release or an earlier one."""
    with path.open("rb") as file:
        start = file.read(1000)
    return start.startswith(b"<!doctype html>") and _SIGNATURE in start


def replay(game: Game | HandResult, agent: AgentLike = "neural") -> Replay:
    """A page that steps through the moves, with the solver's verdicts.

    Args:
        game: a `Game`, or one of its results.
        agent: whose probabilities to show beside each move.
    """
    if not isinstance(game, Game | HandResult):
        raise TypeError(f"replay takes a Game or one of its results, not {shown(game)}")
    hands: list[Game | HandResult] = [game] if isinstance(game, HandResult) else [*game.results]
    if isinstance(game, Game) and game.phase != "over" and (game.history or not hands):
        hands.append(game)
    if len(hands) > MOST_HANDS:
        raise ValueError(f"a replay holds up to {MOST_HANDS} hands, not {len(hands):,}")
    with load(agent) as adviser:
        adviser.check_rules(game.rules)
        return Replay(page_of(hands, adviser, game.names if isinstance(game, Game) else None))


def page_of(
    hands: Sequence[Game | HandResult], agent: Agent, names: Names, viewer: Viewer | None = None
) -> str:
    drawings = _Drawings(names, viewer)
    described = [_hand(hand, agent, drawings) for hand in hands]
    if viewer:  # without the points, which are in the engine's order
        described[0]["title"] = viewer.reworded(described[0]["title"].partition(":")[0])
    content = {
        "agent": agent.name,
        "seats": hands[0].rules.players,
        "hands": described,
        "parts": list(drawings.parts),
        "viewer": viewer and viewer._asdict(),
    }
    # With "<" escaped, no name can close the script that holds it.
    data = json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")
    table = f'{SVG_OPENING}{definitions(drawings.shapes)}<g id="drawn"></g></svg>'
    return _TEMPLATE.read_text("utf-8").replace("@TABLE@", table).replace("@DATA@", data)


class _Drawings:
    """Most of the table stays as it is from move to move, so each part is stored once."""

    def __init__(self, names: Names, viewer: Viewer | None) -> None:
        self._names, self._viewer, self._bottom = names, viewer, viewer.seat if viewer else 0
        self.parts: dict[str, int] = {}
        self.shapes: set[Shape] = set()

    def of(self, game: Game) -> list[list[int]]:
        """The parts of the picture as each seat sees it, and then with all hands open."""
        seats = range(game.rules.players)
        pictures = [view_picture(game.view(seat), self._bottom, self._names) for seat in seats]
        pictures.append(game_picture(game, self._names, self._bottom))
        if viewer := self._viewer:
            pictures = [[_reworded(group, viewer) for group in picture] for picture in pictures]
        self.shapes.update(shape for picture in pictures for group in picture for shape in group)
        return [
            [self.parts.setdefault(markup(group), len(self.parts)) for group in picture]
            for picture in pictures
        ]


def _reworded(shapes: list[Shape], viewer: Viewer) -> list[Shape]:
    return [s._replace(text=viewer.reworded(s.text)) if isinstance(s, Label) else s for s in shapes]


def _hand(hand: Game | HandResult, agent: Agent, drawings: _Drawings) -> dict[str, Any]:
    scores = hand.scores_before if isinstance(hand, HandResult) else hand.scores
    game, positions = Game(hand.rules, 0, hand.deal, scores, max_hands=1), []
    for move in hand.history:
        positions.append(game.copy())
        game.play(str(move.action))
    chances = ask_probabilities(agent, Views(position.view() for position in positions)).tolist()
    verdicts = [None] * len(hand.calls) + [*review(hand)]
    frames = [
        {"parts": drawings.of(position), **_move(position, str(move.action), row, verdict)}
        for position, move, row, verdict in zip(
            positions, hand.history, chances, verdicts, strict=True
        )
    ]
    title = result_text(hand, spelt) if isinstance(hand, HandResult) else "in progress"
    return {"title": title, "frames": [*frames, {"parts": drawings.of(game)}]}


def _move(
    position: Game, made: str, chances: list[float], verdict: Verdict | None
) -> dict[str, Any]:
    options = [
        {
            "action": spelt(ACTIONS[action]),
            "chance": round(chances[action], 3),
            "result": verdict.results[ACTIONS[action]] if verdict else None,
            "best": verdict is not None and ACTIONS[action] in verdict.best,
        }
        for action in position.legal_actions()
        if verdict or chances[action] >= _UNLIKELY or ACTIONS[action] == made
    ]
    return {
        "seat": position.seat,
        "phase": position.phase,
        "made": spelt(made),
        "options": options,
        "lost": verdict.lost if verdict else None,
        "verdict": verdict and _in_words(position, verdict),
    }


def _in_words(position: Game, verdict: Verdict) -> str:
    if not verdict.lost:
        return "Nothing does better."
    if "MISERE" not in str(position.contract):
        return f"It loses {verdict.lost} trick{'s' * (verdict.lost > 1)}."
    if verdict.seat == position.bidder:
        return "It lets the defence beat the misère."
    return "It lets the misère make."
