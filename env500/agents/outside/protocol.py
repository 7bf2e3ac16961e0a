"""The lines of the agent protocol: writing requests and reading replies."""

import dataclasses
import functools
import itertools
import json
from typing import Any, NamedTuple, Self

import numpy as np

from env500.engine.actions import PASS
from env500.engine.cards import NO_SUIT, NO_TRUMP, SUITS
from env500.engine.seats import NOBODY, SEATS
from env500.engine.state import HIDDEN
from env500.game.notation import ACTIONS, PHASES, STRAIN_NAMES, card_names, members
from env500.game.rules import rules_from_numbers
from env500.game.view import Views
from env500.support.checks import flag, integer, one_of, shown

PROTOCOL_VERSION = 1
LONGEST_REPLY = 65_536
OPTIONS_FIELD = "env500_options"
_LARGEST_BATCH = 1_000_000

# A request is put together from JSON made beforehand, which is many times quicker than `dumps`.
_ACTIONS = [json.dumps(name) for name in ACTIONS]
_CONTRACTS = dict(enumerate(_ACTIONS)) | {PASS: "null"}
_SEATS = {seat: str(seat) for seat in range(SEATS)} | {NOBODY: "null"}
_SUITS = {suit: json.dumps(STRAIN_NAMES[suit]) for suit in range(SUITS)}
_SUITS |= {NO_TRUMP: "null", NO_SUIT: "null"}
_VOIDS = [json.dumps([STRAIN_NAMES[suit] for suit in members(bits)]) for bits in range(1 << SUITS)]
_MOVES = np.array(
    [
        [json.dumps({"seat": seat, "action": action}) for action in (None, *ACTIONS)]
        for seat in range(SEATS)
    ],
    object,
)
"""By seat, and by action counted from HIDDEN."""


class _Fields(NamedTuple):
    """What a request takes from a view's record."""

    rules: tuple[bool | int, ...]
    viewer: int
    phase: int
    dealer: int
    scores: list[int]
    hands: list[int]
    kitty: int
    discards: int
    contract: int
    bidder: int
    trump: int
    led_suit: int
    tricks: list[int]
    voids: list[int]
    key: int
    move_count: int
    trick_size: int


class Requests:
    """The requests for some views, written straight from their records."""

    def __init__(self, views: Views) -> None:
        packed = views.states
        self._fields = list(zip(*(packed[name].tolist() for name in _Fields._fields), strict=True))
        self._moves = _MOVES[packed["movers"], packed["moves"] - HIDDEN]
        self._masks = [mask.tobytes() for mask in views.action_mask]

    def forced_move(self, row: int) -> str | None:
        """The legal action, if there is only one."""
        mask = self._masks[row]
        return ACTIONS[mask.index(1)] if mask.count(1) == 1 else None

    def line(self, row: int, number: int, more: int | None = None) -> bytes:
        """Request `number`. In a batch, `more` requests follow it."""
        view = _Fields._make(self._fields[row])
        history = self._moves[row, : view.move_count].tolist()
        trick = history[view.move_count - view.trick_size :]
        open_hand = 0 if view.bidder in (NOBODY, view.viewer) else view.hands[view.bidder]
        rules, players, sides = _table(view.rules)
        voids = [_VOIDS[suits] for suits in view.voids[:players]]
        legal = itertools.compress(_ACTIONS, self._masks[row])
        in_batch = "" if more is None else f'"more": {more}, '
        return (
            f'{{"protocol": {PROTOCOL_VERSION}, "id": {number}, {in_batch}'
            f'"rules": {rules}, '
            f'"view": {{"seat": {view.viewer}, "phase": "{PHASES[view.phase]}", '
            f'"dealer": {view.dealer}, "scores": {view.scores[:sides]}, '
            f'"hand": {_cards(view.hands[view.viewer], view.trump)}, '
            f'"kitty": {_cards(view.kitty, view.trump)}, '
            f'"discards": {_cards(view.discards, view.trump)}, '
            f'"open_hand": {_cards(open_hand, NO_TRUMP)}, '
            f'"contract": {_CONTRACTS[view.contract]}, "bidder": {_SEATS[view.bidder]}, '
            f'"trump": {_SUITS[view.trump]}, "led_suit": {_SUITS[view.led_suit]}, '
            f'"tricks_won": {view.tricks[:sides]}, "voids": [{", ".join(voids)}], '
            f'"seed": {view.key}, '
            f'"history": [{", ".join(history)}], "trick": [{", ".join(trick)}]}}, '
            f'"legal": [{", ".join(legal)}]}}\n'
        ).encode()


@functools.cache
def _table(numbers: tuple[bool | int, ...]) -> tuple[str, int, int]:
    """The rules as JSON, and how many players and sides they have."""
    rules = rules_from_numbers(numbers)
    return json.dumps(rules.as_dict()), rules.players, rules.sides


@functools.lru_cache(maxsize=4096)
def _cards(cards: int, trump: int) -> str:
    return '["' + '", "'.join(card_names(cards, trump)) + '"]' if cards else "[]"


@dataclasses.dataclass(frozen=True)
class Options:
    """What a program has asked for. One that never asks gets these defaults."""

    batch: int | None = None
    skip_forced: bool = False

    @classmethod
    def read(cls, asked: object) -> Self:
        try:
            if not isinstance(asked, dict):
                raise TypeError(f'expected an object such as {{"batch": 256}}, not {shown(asked)}')
            for name in asked:
                one_of("option", name, cls.__annotations__)
            return cls(
                integer("batch", asked["batch"], 1, _LARGEST_BATCH) if "batch" in asked else None,
                flag("skip_forced", asked.get("skip_forced", False)),
            )
        except (TypeError, ValueError) as error:
            raise ValueError(f"in its {OPTIONS_FIELD}: {error}") from None


def checked_reply(line: bytes, number: int) -> dict[str, Any]:
    """The reply to request `number`, whose action is text."""
    try:
        reply = json.loads(line)
    except (ValueError, RecursionError):
        reply = None
    if not isinstance(reply, dict) or not isinstance(reply.get("action"), str):
        printed = shown(line.decode(errors="replace").strip())
        raise ValueError(f"it printed {printed}; {_wanted(number)} (use stderr for logs)")
    if reply.get("id") != number or reply["id"] is True:
        raise ValueError(f"it answered with id {shown(reply.get('id'))}; {_wanted(number)}")
    return reply


def _wanted(number: int) -> str:
    return f'expected one line such as {{"id": {number}, "action": "PASS"}}'
