"""An agent in any language: a program that answers JSON lines on its standard streams."""

import functools
import itertools
import json
import os
import shutil
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from env500.agents.base import Agent, AgentError, Progress, many_views
from env500.engine.actions import PASS
from env500.engine.cards import NO_SUIT, NO_TRUMP, SUITS
from env500.engine.native import Array
from env500.engine.seats import NOBODY, SEATS
from env500.engine.state import BID, HIDDEN
from env500.game.notation import ACTIONS, PHASES, STRAIN_NAMES, card_names, members, read_action
from env500.game.rules import rules_from_numbers
from env500.game.view import View, Views
from env500.support.checks import flag, integer, one_of, shown
from env500.support.process import Program
from env500.support.shell import split_command

PROTOCOL_VERSION = 1
_OPTIONS_FIELD = "env500_options"
_OPTIONS_ALWAYS_SENT = 8  # the later rule options go only if one is not at its default
_LONGEST_REPLY = 65_536
_LARGEST_BATCH = 1_000_000

_action_named = functools.lru_cache(maxsize=256)(read_action)


class ProgramAgent(Agent):
    """Runs `command` without a shell, from when it is first asked until `close`.

    A copy of the agent, or the agent in a forked process, runs a program of its own.
    """

    is_quick = False

    def __init__(self, command: str) -> None:
        self.name, self._command = f"cmd:{command}", command
        try:
            words = split_command(command)
        except ValueError as error:
            raise ValueError(f"cannot read the command {shown(command)}: {error}") from None
        if not words:
            raise ValueError("cmd: needs a program, as in cmd:./my_bot")
        if (found := shutil.which(words[0])) is None:
            raise FileNotFoundError(f"{words[0]} is not a program that can be run")
        # Given a bare name, Windows looks beside the base Python before it looks on the PATH.
        self._arguments = [os.path.abspath(found), *words[1:]]  # noqa: PTH100
        self._conversation: _Conversation | None = None

    def choose(self, view: View) -> str:
        return ACTIONS[int(super().choose(view))]

    def act(self, views: Views) -> Array:
        return self.act_stepwise(views, lambda _: None)

    def act_stepwise(self, views: Views, working_on: Progress) -> Array:
        actions = np.empty(len(many_views(views)), np.int64)
        if not len(views):
            return actions
        working_on([0])
        if self._conversation is None or self._conversation.program.ended:
            try:
                self._conversation = _Conversation(self._arguments)
            except OSError as error:
                raise AgentError(f"it could not be started: {error}", views[0]) from None
        requests, conversation = Requests(views), self._conversation
        rows: list[int] = []
        for row in range(len(views)):
            if conversation.skip_forced and (forced := requests.forced_move(row)) is not None:
                actions[row] = forced
            else:
                rows.append(row)
            if rows and (len(rows) == (conversation.batch or 1) or row == len(views) - 1):
                conversation.ask(requests, rows, actions, working_on)
                rows = []
        return actions

    def close(self) -> None:
        if self._conversation is not None:
            self._conversation.program.end()

    def __reduce__(self) -> Any:
        return ProgramAgent, (self._command,), {"_name": self._name}


class _Conversation:
    """One run of a program, with the options that it has asked for so far."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.program = Program(arguments)
        weakref.finalize(self, self.program.end)  # also when Python exits
        self.batch: int | None = None
        self.skip_forced = False
        self._options: object = {}
        self._answered = 0

    def ask(
        self, requests: "Requests", rows: list[int], actions: Array, working_on: Progress
    ) -> None:
        """Send one batch, and fill in its rows of `actions`."""
        lines = [
            requests.line(row, self._answered + place, len(rows) - place if self.batch else None)
            for place, row in enumerate(rows, 1)
        ]
        batch, row = np.array(rows), rows[0]
        try:
            self.program.send(lines)
            for place, row in enumerate(rows):
                working_on(batch[place:])  # it may hold replies back, so any could stop it
                answer = self._read_answer(last=row == rows[-1])
                actions[row] = _action_named(answer, requests.bidding[row])
        except BaseException as error:
            self.program.end()  # or its late replies would be taken for the next batch's
            if isinstance(error, EOFError):
                cause = f"it exited without answering (status {self.program.status})"
            elif isinstance(error, ValueError):
                working_on([row])
                cause = str(error)
            else:
                raise
            raise AgentError(cause, requests.views[row]) from None

    def _read_answer(self, last: bool) -> str:
        line = self.program.read_line(_LONGEST_REPLY)
        if self.program.ended:
            raise ValueError("it was closed while it was being asked")
        cut_short = not line.endswith(b"\n") and len(line) < _LONGEST_REPLY
        if not line or (cut_short and not last):
            raise EOFError
        self._answered += 1
        reply = checked_reply(line, self._answered)
        if (options := reply.get(_OPTIONS_FIELD, self._options)) != self._options:
            self.batch, self.skip_forced = _checked_options(options)
            self._options = options
        return str(reply["action"])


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


def _checked_options(options: object) -> tuple[int | None, bool]:
    """The size of its batches, if it wants any, and whether to skip forced moves."""
    try:
        if not isinstance(options, dict):
            raise TypeError(f'expected an object such as {{"batch": 256}}, not {shown(options)}')
        for name in options:
            one_of("option", name, ("batch", "skip_forced"))
        return (
            integer("batch", options["batch"], 1, _LARGEST_BATCH) if "batch" in options else None,
            flag("skip_forced", options.get("skip_forced", False)),
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"in its {_OPTIONS_FIELD}: {error}") from None


# A request is put together from JSON made beforehand, which is quicker than any encoder.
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
        self.views, packed = views, views.states
        self.bidding = (packed["phase"] == BID).tolist()
        self._fields = list(zip(*(packed[name].tolist() for name in _Fields._fields), strict=True))
        self._moves = _MOVES[packed["movers"], packed["moves"] - HIDDEN]
        self._masks = [mask.tobytes() for mask in views.action_mask]

    def forced_move(self, row: int) -> int | None:
        """The legal action, if there is only one."""
        mask = self._masks[row]
        return mask.index(1) if mask.count(1) == 1 else None

    def line(self, row: int, number: int, more: int | None = None) -> bytes:
        """Request `number`. In a batch, `more` requests follow it."""
        view = _Fields._make(self._fields[row])
        history = self._moves[row, : view.move_count].tolist()
        trick = history[view.move_count - view.trick_size :]
        open_hand = 0 if view.bidder in (NOBODY, view.viewer) else view.hands[view.bidder]
        rules, players, sides = _described(view.rules)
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
def _described(numbers: tuple[bool | int, ...]) -> tuple[str, int, int]:
    """The rules as JSON, and how many players and sides they have."""
    rules = rules_from_numbers(numbers)
    options = rules.as_stored()
    first = dict(list(options.items())[:_OPTIONS_ALWAYS_SENT])
    sent = first if rules.changes().keys() <= first.keys() else options
    return json.dumps(sent), rules.players, rules.sides


@functools.lru_cache(maxsize=4096)
def _cards(cards: int, trump: int) -> str:
    return '["' + '", "'.join(card_names(cards, trump)) + '"]' if cards else "[]"
