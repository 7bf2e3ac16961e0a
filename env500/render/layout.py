"""Laying out the table: hands, auction, trick and score."""

import itertools
from collections.abc import Sequence

from env500.engine.cards import SUIT_OF
from env500.engine.seats import LEFT, ME, OPPOSITE, RIGHT, SEATS, TEAMS
from env500.game.deal import Deal, rules_to_play
from env500.game.game import Game
from env500.game.notation import CARD_NAMES, SUIT_WORDS
from env500.game.position import Position
from env500.game.view import View
from env500.render.drawing import (
    BACK,
    CARD_HEIGHT,
    CARD_WIDTH,
    HEIGHT,
    WIDTH,
    Box,
    Card,
    Label,
    Picture,
    Pip,
    Shape,
)

Names = Sequence[str] | None

# The table brings its own background, so it reads the same on light and dark pages.
_FELT, _PANEL = "#1d5c45", "#164736"
_TEXT, _FAINT, _ACTIVE, _PINK = "#ffffff", "#b5d3c6", "#ffd75e", "#ff9d94"
_MIDDLE_X, _MIDDLE_Y = WIDTH / 2, 232
# Clockwise from the bottom: where a hand is centred, and where its card lands.
_HANDS = ((_MIDDLE_X, 404), (148, 218), (_MIDDLE_X, 38), (WIDTH - 148, 218))
_PLAYS = ((0, 40), (-56, 0), (0, -40), (56, 0))
_PLACES = {4: (ME, LEFT, OPPOSITE, RIGHT), 3: (ME, LEFT, RIGHT), 2: (ME, OPPOSITE)}
_WIDEST_HAND, _STEP, _SUIT_GAP = 268, 22, 5
_LONGEST_NAME = 14
_WORDS = {"PASS": "pass", "MISERE": "misère", "OPEN_MISERE": "open"}


def game_picture(game: Game, names: Names = None, bottom: int = 0) -> Picture:
    put_aside = game.deal.kitty if game.phase == "bid" else game.discards
    return _table(game, game.hands, put_aside, game.seat, bottom, names or game.names)


def view_picture(view: View, bottom: int | None = None, names: Names = None) -> Picture:
    """Only what the seat knows. By default it sits at the bottom."""
    hands = [(BACK,) * _cards_held(view, seat) for seat in range(view.rules.players)]
    if view.open_hand and view.bidder is not None:
        hands[view.bidder] = view.open_hand
    hands[view.seat] = view.hand
    unseen_discards = sum(move.action is None for move in view.history)
    hidden = view.rules.kitty_size if view.phase == "bid" else unseen_discards
    place = view.seat if bottom is None else bottom
    return _table(view, hands, view.discards or (BACK,) * hidden, view.to_act, place, names)


def deal_picture(deal: Deal) -> Picture:
    game = Game(rules_to_play(deal), seed=0, deal=deal)
    seats = [_seat(game, seat, hand, None, 0, None) for seat, hand in enumerate(deal.hands)]
    kitty = _pile(game, "Kitty", deal.kitty, _MIDDLE_X, 218)
    return [[Box(0, 0, WIDTH, HEIGHT, _FELT)], *seats, kitty]


def _cards_held(view: View, seat: int) -> int:
    moves = view.history[len(view.calls) :]
    took_kitty = seat == view.bidder and view.phase != "bid"
    taken = view.rules.hand_size + view.rules.kitty_size * took_kitty
    return taken - sum(move.seat == seat for move in moves)


def _table(
    position: Position,
    hands: Sequence[Sequence[str]],
    put_aside: Sequence[str],
    to_act: int | None,
    bottom: int,
    names: Names,
) -> Picture:
    seats = [_seat(position, seat, hand, to_act, bottom, names) for seat, hand in enumerate(hands)]
    pile: list[Shape] = []
    if put_aside:
        title = "Kitty" if position.phase == "bid" or not position.contract else "Discards"
        pile = _pile(position, title, put_aside, 92, 404)
    panels = _score(position), _auction(position), _trick(position, bottom), pile
    return [[Box(0, 0, WIDTH, HEIGHT, _FELT)], *seats, *panels]


def _place(position: Position, seat: int, bottom: int) -> int:
    """Clockwise from the bottom. Three players leave the top empty, and two face each other."""
    places = _PLACES[position.players]
    return places[(seat - bottom) % len(places)]


def _card(position: Position, x: float, y: float, name: str) -> Card:
    name = name.partition(":")[0]
    is_trump = position.trump is not None and _suit(position, name) == position.state["trump"]
    return Card(x, y, name, bool(is_trump))


def _suit(position: Position, card: str) -> int:
    return -1 if card == BACK else int(SUIT_OF[position.state["trump"], CARD_NAMES.index(card)])


def _fan(position: Position, cards: Sequence[str], middle: float, y: float) -> list[Shape]:
    offsets = [0.0] * bool(cards)
    for before, card in itertools.pairwise(cards):
        gap = _SUIT_GAP * (_suit(position, before) != _suit(position, card))
        offsets.append(offsets[-1] + (_STEP / 2 if card == BACK else _STEP + gap))
    span = max(offsets, default=0)
    squeeze = min(1.0, (_WIDEST_HAND - CARD_WIDTH) / max(span, 1))
    left = middle - (span * squeeze + CARD_WIDTH) / 2
    return [
        _card(position, left + x * squeeze, y, card) for x, card in zip(offsets, cards, strict=True)
    ]


def _pile(position: Position, title: str, cards: Sequence[str], x: float, y: float) -> list[Shape]:
    return [Label(x, y - 10, title, 13, _FAINT, "middle"), *_fan(position, cards, x, y)]


def _seat(
    position: Position,
    seat: int,
    hand: Sequence[str],
    to_act: int | None,
    bottom: int,
    names: Names,
) -> list[Shape]:
    x, y = _HANDS[_place(position, seat, bottom)]
    sides = position.rules.sides
    notes = ["dealer"] * (seat == position.dealer)
    if position.bidder is not None and position.phase != "bid":
        notes += ["bidder"] * (seat == position.bidder)
        is_partner = seat != position.bidder and (seat - position.bidder) % sides == 0
        notes += ["sits out"] * (is_partner and "MISERE" in str(position.contract))
    name = "".join(c if c.isprintable() else " " for c in names[seat]) if names else ""
    name = name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
    title = f"Seat {seat} {name}".strip() + (f" ({', '.join(notes)})" if notes else "")
    label = Label(x, y - 10, title, 13, _ACTIVE if seat == to_act else _TEXT, "middle")
    marker = [Box(x - 30, y + CARD_HEIGHT + 5, 60, 3, _ACTIVE)] * (seat == to_act)
    return [label, *marker, *_fan(position, hand, x, y)]


def _call(x: float, y: float, call: str, size: int) -> list[Shape]:
    """A call centred on x, with its suit as a symbol."""
    if call in _WORDS or call.endswith("NT"):
        ink = _FAINT if call == "PASS" else _TEXT
        return [Label(x, y, _WORDS.get(call, call), size, ink, "middle")]
    ink = _PINK if call[-1] in "DH" else _TEXT
    pip = Pip(x + size / 2, y - 0.36 * size, call[-1], 0.8 * size, ink)
    return [Label(x, y, call[:-1], size, _TEXT, "end"), pip]


def _score(position: Position) -> list[Shape]:
    playing = position.contract is not None and position.phase != "bid"
    sides = position.rules.sides
    foot = 68 + 21 * sides
    shapes: list[Shape] = [
        Box(14, 14, 228, foot + 2, _PANEL),
        Label(172, 35, "score", 12, _FAINT, "end"),
    ]
    shapes += [Label(230, 35, "tricks", 12, _FAINT, "end")] * playing
    for side in range(sides):
        y, ink = 56 + 21 * side, _ACTIVE if side == position.winner else _TEXT
        who = f"Seats {side} and {side + TEAMS}" if position.players == SEATS else f"Seat {side}"
        shapes.append(Label(26, y, who, 13, ink))
        shapes.append(Label(172, y, str(position.scores[side]), 14, ink, "end"))
        shapes += [Label(230, y, str(position.tricks_won[side]), 14, ink, "end")] * playing
    if not playing:
        status = "Bidding" if position.phase == "bid" else "Thrown in"
        return [*shapes, Label(26, foot, status, 14, _FAINT)]
    contract, by = str(position.contract), f"by seat {position.bidder}"
    if contract in _WORDS:
        name = "Misère" if contract == "MISERE" else "Open misère"
        return [*shapes, Label(26, foot, f"{name} {by}", 15, _TEXT)]
    width = 9 * len(contract) + 4 * contract.endswith("NT")
    shapes += _call(26 + width / 2, foot, contract, 15)
    return [*shapes, Label(37 + width, foot, by, 15, _TEXT)]


def _auction(position: Position) -> list[Shape]:
    players, left = position.rules.players, WIDTH - 242
    seats = [(position.dealer + 1 + column) % players for column in range(players)]
    # A seat that has passed is skipped, so each column just runs on downwards.
    calls = [[str(call.action) for call in position.calls if call.seat == seat] for seat in seats]
    depth = max(4, *map(len, calls))
    step = min(19.0, 136 / depth)
    shapes: list[Shape] = [Box(left, 14, 228, 36 + step * depth, _PANEL)]
    for column, seat in enumerate(seats):
        x = left + 6 + 216 / players * (column + 0.5)
        shapes.append(Label(x, 35, f"seat {seat}", 12, _FAINT, "middle"))
        for row, call in enumerate(calls[column], 1):
            shapes += _call(x, 37 + step * row, call, min(14, int(step)))
    return shapes


def _trick(position: Position, bottom: int) -> list[Shape]:
    """The trick in progress; between tricks, the one just taken."""
    plays, caption = position.trick, ""
    if not plays and position.tricks:
        plays, caption = position.tricks[-1].plays, f"taken by seat {position.tricks[-1].winner}"
    elif plays and ":" in str(plays[0].action):
        caption = f"joker led as {SUIT_WORDS[int(position.state['led_suit'])]}"
    shapes: list[Shape] = []
    if caption:
        shapes.append(Label(_MIDDLE_X, _MIDDLE_Y + 98, caption, 12, _FAINT, "middle"))
    for play in plays:
        across, down = _PLAYS[_place(position, play.seat, bottom)]
        x, y = _MIDDLE_X + across - CARD_WIDTH / 2, _MIDDLE_Y + down - CARD_HEIGHT / 2 + 10
        shapes.append(_card(position, x, y, str(play.action)))
    return shapes
