"""A game as the lines of a record."""

import json
from collections.abc import Iterator, Sequence

from env500.engine.cards import KITTY_SIZE
from env500.engine.native import Array
from env500.game.game import NO_LIMIT, Game, HandResult, game_of
from env500.game.notation import card_names
from env500.game.position import Move
from env500.game.record_format import HEADING, MOST_HANDS, VERSION, checked_name
from env500.game.rules import rules_text, side_name
from env500.game.view import clone
from env500.support.checks import shown

Recordable = Game | HandResult

_NOT_PLAYED_OUT = (
    "a record holds every move, so a hand that was forfeited, or scored from an outcome table, "
    "cannot be recorded"
)


def as_game(game: object) -> Game:
    """A game as it is, or a finished hand as a game of one hand."""
    if isinstance(game, Game):
        return game
    if not isinstance(game, HandResult):
        raise TypeError(f"expected a Game or a HandResult, not {shown(game)}")
    replay = Game(game.rules, 0, game.deal, game.scores_before, max_hands=1)
    for move in game.history:
        replay.play(str(move.action))
    if replay.phase != "over":
        raise ValueError(_NOT_PLAYED_OUT)
    return replay


def hands_of(game: Game) -> list[Array]:
    """The last state of each of a game's hands, the current one included."""
    ends_on_a_result = game.phase == "over" and game.finished
    current = game.states
    if ends_on_a_result and game.finished[-1][0] == current[0]:
        return list(game.finished)
    return [*game.finished, current]


def hands_to_write(match: Game) -> list[Game]:
    hands = [game_of(packed) for packed in hands_of(match)]
    if len(hands) > 1 and _is_just_shuffled(hands[-1], hands[-2]):
        hands.pop()
    if len(hands) > MOST_HANDS:
        raise ValueError(f"a record holds at most {MOST_HANDS:,} hands, not {len(hands):,}")
    return hands


def record_lines(game: Recordable, names: Sequence[str] | None) -> Iterator[str]:
    match = as_game(game)
    hands, rules = hands_to_write(match), match.rules

    yield f"{HEADING} {VERSION if rules._needs_version_2 else 1}"
    yield from name_lines(match.names if names is None else names, rules.players)
    yield f"Rules: {rules_text(rules)}"
    first = hands[0].state
    yield f"Score: {' '.join(map(str, (first['scores'] - first['points'])[: rules.sides]))}"
    cut_short = match.phase == "over" and match.winner is None
    limit = int(match.state["hand_number"]) + 1 if cut_short else match.max_hands
    if limit != NO_LIMIT:
        yield f"Max hands: {limit}"
    if match is game:
        yield f"Shuffle: {int(first['key']) % 2**64:016x}"
    for hand in hands:
        yield ""
        yield from hand_lines(hand)
    yield "End"


def _is_just_shuffled(hand: Game, previous: Game) -> bool:
    """Whether the record's `Shuffle` line already says all there is to say about a hand."""
    following = game_of(clone(previous.states))
    following._close_hand()
    return bool(following.state == hand.state)


def name_lines(names: Sequence[str] | None, players: int) -> Iterator[str]:
    if names is None:
        return
    if isinstance(names, str) or not isinstance(names, Sequence) or len(names) != players:
        raise ValueError(f"names must be {players} names, one for each seat, not {shown(names)}")
    for seat, name in enumerate(map(checked_name, names)):
        plain = name and name == name.strip() and "#" not in name and name[0] != '"'
        yield f"Player {seat}: {name if plain else json.dumps(name, ensure_ascii=False)}"


def hand_lines(hand: Game) -> Iterator[str]:
    record = hand.state
    if hand.phase == "over" and not _is_played_out(hand):
        raise ValueError(_NOT_PLAYED_OUT)
    yield f"Hand {record['hand_number'] + 1}"
    yield f"Dealer: {hand.dealer}"
    *hands, kitty = (
        " ".join(card_names(cards, record["trump"])) for cards in hand.deal.card_sets()
    )
    for seat in range(hand.players):
        yield f"Seat {seat}: {hands[seat]}"
    yield f"Kitty: {kitty}"
    yield from move_lines(hand)


def move_lines(hand: Game, written: int = 0) -> Iterator[str]:
    """The lines of a hand's moves, but for the first `written` and any trick that they begin."""
    history = hand.history
    first_discard = len(hand.calls)
    lead = first_discard + KITTY_SIZE
    if calls := history[written:first_discard]:
        yield f"Calls: {_names(calls)}"
    if discards := history[max(written, first_discard) : lead]:
        yield f"Discards: {_names(discards)}"
    for number, trick in enumerate(hand.tricks, 1):
        if lead >= written:
            yield f"{f'Trick {number}: {_names(trick.plays)}':<25} # to seat {trick.winner}"
        lead += len(trick.plays)
    if hand.trick and lead >= written:
        yield f"Trick {len(hand.tricks) + 1}: {_names(hand.trick)}"
    if hand.phase == "over":
        yield f"# {_outcome(hand)}"


def _is_played_out(hand: Game) -> bool:
    """Whether the moves of a hand that is over are what ended it."""
    replay = Game(hand.rules, 0, hand.deal, max_hands=1)
    for action in hand.state["moves"][: hand.state["move_count"]].tolist():
        replay.play(action)
    return replay.phase == "over"


def _names(moves: Sequence[Move]) -> str:
    return " ".join(str(move.action) for move in moves)


def _outcome(hand: Game) -> str:
    if hand.bidder is None:
        return "Thrown in."
    side = hand.bidder % hand.rules.sides
    verdict = "made" if hand.state["points"][side] > 0 else "set"
    taken = hand.tricks_won[side]
    won = "" if hand.winner is None else f" {side_name(hand.rules, hand.winner).capitalize()} wins."
    return (
        f"{hand.contract} by seat {hand.bidder}, {verdict} with {taken} "
        f"trick{'' if taken == 1 else 's'}. Score {' to '.join(map(str, hand.scores))}.{won}"
    )
