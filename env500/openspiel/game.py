"""One hand of 500 as an OpenSpiel game. Importing this registers it as `python_five_hundred`."""

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from env500.encodings.encoding import for_rules
from env500.engine.actions import ACTION_COUNT, CALLS, FIRST_CARD, PLAYS
from env500.engine.cards import CARDS
from env500.engine.chance import draw
from env500.engine.deal import place_deals
from env500.engine.jit import kernel
from env500.engine.moves import ILLEGAL, legal_set, try_move
from env500.engine.native import Array, local_copy
from env500.engine.packs import pack_of
from env500.engine.scoring import TARGET, TRICK_VALUE, margin
from env500.engine.seats import NOBODY, SEATS, TEAMS, side_of
from env500.engine.state import HIDDEN, MAX_MOVES, STATE, one_state
from env500.engine.views import is_exposed, look, look_as
from env500.game.deal import dealt
from env500.game.game import Game, game_of
from env500.game.notation import ACTIONS, CARD_NAMES, IllegalActionError, card_names, members
from env500.game.refusals import refusal
from env500.game.rules import Rules, as_rules, pack_for
from env500.game.view import View, clone, view_of, views_of
from env500.legacy.layouts import current
from env500.search.sampler import count_ways, new_ways, sample
from env500.support.checks import integer, require_extra

try:
    import pyspiel
except ModuleNotFoundError:
    require_extra("500 as an OpenSpiel game", "openspiel", "pyspiel")
    raise

__all__ = ["NAME", "FiveHundredGame", "FiveHundredState"]

NAME = "python_five_hundred"

_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
_DEFAULTS = vars(Rules()) | {"dealer": SEATS - 1}
_MOVE_NAMES = dict(enumerate(ACTIONS)) | {HIDDEN: "?"}

_GAME_TYPE = pyspiel.GameType(
    short_name=NAME,
    long_name="500 (one hand)",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=SEATS,
    min_num_players=TEAMS,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_DEFAULTS,
)


def _game_info(rules: Rules) -> Any:
    values = rules.call_values()
    highest = max(values[call] for call in members(pack_for(rules).calls))
    largest_return = (highest + TRICK_VALUE * rules.hand_size) / TARGET
    return pyspiel.GameInfo(
        num_distinct_actions=ACTION_COUNT,
        max_chance_outcomes=CARDS,
        num_players=rules.players,
        min_utility=-largest_return,
        max_utility=largest_return,
        utility_sum=0.0,
        max_game_length=MAX_MOVES,
    )


@kernel
def _legal_set(states: Array) -> tuple[int, int]:
    return legal_set(states[0])


@kernel
def _undealt(states: Array) -> int:
    cards = pack_of(states[0].rules)
    for seat in range(SEATS):
        cards &= ~states[0].hands[seat]
    return cards


@kernel
def _margin(states: Array, seat: int) -> int:
    return margin(states[0], side_of(states[0].rules, seat))


@kernel
def _recall(states: Array, seat: int, moves: Array) -> tuple[int, int, int, int]:
    """From a seat's view: its cards as dealt, the kitty, the open hand, and how many `moves`."""
    view = local_copy(states[0])
    look(states[0], seat, view)
    for move in range(view.move_count):
        moves[move] = view.moves[move]
    cards = (view.hands[seat] | view.played[seat] | view.discards) & ~view.kitty
    return cards, view.kitty, view.hands[view.bidder] if is_exposed(view) else 0, view.move_count


@kernel
def _deal_afresh(states: Array, seat: int, ways: Array, key: int) -> None:
    view = local_copy(states[0])
    look(states[0], seat, view)
    count_ways(view, ways)
    sample(view, ways, draw(key, 0), states[0])


@functools.lru_cache(maxsize=4096)
def _cards_text(cards: int) -> str:
    return " ".join(card_names(cards))


@functools.lru_cache(maxsize=4096)
def _actions(first: int, bits: int) -> tuple[int, ...]:
    return tuple(first + place for place in members(bits))


class FiveHundredGame(pyspiel.Game):  # type: ignore[misc]
    """The parameters are the fields of `Rules`, and `dealer`, which is the last seat by default."""

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        options = _DEFAULTS | dict(params or {})
        dealer = integer("dealer", options.pop("dealer"), 0, SEATS - 1)
        rules = as_rules(options)
        last = rules.players - 1
        is_default = dealer == _DEFAULTS["dealer"]  # OpenSpiel fills it in
        dealer = last if is_default else integer("dealer", dealer, 0, last)
        super().__init__(_GAME_TYPE, _game_info(rules), rules.as_dict() | {"dealer": dealer})
        self.rules, self._hand_size = rules, rules.hand_size
        self._bare_table = Game(rules, seed=0).states
        place_deals(self._bare_table, np.zeros((1, SEATS + 1), np.int64), np.array([dealer]))

    def __reduce__(self) -> Any:
        return FiveHundredGame, (self.get_parameters(),)

    def new_initial_state(self) -> "FiveHundredState":
        return FiveHundredState(self, clone(self._bare_table), 0)

    def max_chance_nodes_in_history(self) -> int:
        return int(self.num_players() * self._hand_size)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer | None":
        if isinstance(iig_obs_type, Mapping):  # OpenSpiel's C++ passes only the parameters
            iig_obs_type, params = None, iig_obs_type
        if params:
            raise ValueError(f"the observers of 500 take no parameters, not {params}")
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        if not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return None  # OpenSpiel's word for "unsupported": a seat sees both together
        return _Observer(kind.perfect_recall, self.rules)


class FiveHundredState(pyspiel.State):  # type: ignore[misc]
    """Chance deals a hand, card by card, to each seat in turn. The engine does the rest.

    `legal_actions` and `information_state_string` are overridden only to spare algorithms
    written in Python a round trip through C++.
    """

    def __init__(
        self, game: FiveHundredGame, packed: Array, cards_dealt: int | None = None
    ) -> None:
        super().__init__(game)
        self._hand = packed
        self._seats = int(game.num_players())
        self._hand_size = game._hand_size
        self._cards_dealt = self._seats * self._hand_size if cards_dealt is None else cards_dealt
        self._player = int(packed["seat"][0]) if self._is_dealt else _CHANCE

    def _restore(self, pickled: Array) -> None:
        self._hand = current(pickled, STATE)

    _packed = _states = property(fset=_restore)  # what earlier releases' pickles set

    @property
    def _is_dealt(self) -> bool:
        """What is left over is the kitty."""
        return self._cards_dealt == self._seats * self._hand_size

    def current_player(self) -> int:
        return self._player

    def is_terminal(self) -> bool:
        return self._player == _TERMINAL

    def is_chance_node(self) -> bool:
        return self._player == _CHANCE

    def legal_actions(self, player: int | None = None) -> list[int]:
        if player is None and self._player >= 0:
            return self._legal_actions(self._player)
        actions: list[int] = super().legal_actions(self._player if player is None else player)
        return actions

    def _legal_actions(self, player: int) -> list[int]:
        return list(_actions(*_legal_set(self._hand)))

    def chance_outcomes(self) -> list[tuple[int, float]]:
        if self._player != _CHANCE:
            raise ValueError("the cards have been dealt: this is no chance node")
        cards = members(_undealt(self._hand))
        return [(card, 1 / len(cards)) for card in cards]

    def _apply_action(self, action: int) -> None:
        if self._player == _CHANCE:
            self._deal(action)
        elif (seat := try_move(self._hand, action)) == ILLEGAL:
            raise refusal(self._hand, action)
        else:
            self._player = _TERMINAL if seat == NOBODY else seat

    def _deal(self, card: int) -> None:
        if not (0 <= card < CARDS and (_undealt(self._hand) >> card) & 1):
            raise IllegalActionError(f"card {card} cannot be dealt: see chance_outcomes()")
        self._hand["hands"][0, self._cards_dealt // self._hand_size] |= 1 << card
        self._cards_dealt += 1
        if self._is_dealt:
            self._hand["kitty"] = _undealt(self._hand)
            self._player = int(self._hand["seat"][0])

    def _action_to_string(self, player: int, action: int) -> str:
        return f"deal {CARD_NAMES[action]}" if player == _CHANCE else ACTIONS[action]

    def returns(self) -> list[float]:
        """Each seat's margin, over 500."""
        return [_margin(self._hand, seat) / TARGET for seat in range(self._seats)]

    def information_state_string(self, player: int | None = None) -> str:
        seat = self._seat(self._player if player is None else player)
        moves = np.empty(MAX_MOVES, np.int8)
        cards, kitty, open_hand, count = _recall(self._hand, seat, moves)
        text = f"seat {seat}\ndealt: {_cards_text(cards)}"
        if self._player == _CHANCE:
            return f"{text}\ncards out: {self._cards_dealt}"
        if kitty:
            text += f"\nkitty: {_cards_text(kitty)}"
        if open_hand:
            text += f"\nopen hand: {_cards_text(open_hand)}"
        return f"{text}\nmoves: {' '.join(map(_MOVE_NAMES.__getitem__, moves[:count].tolist()))}"

    def view(self, seat: int) -> View:
        """What a seat knows, as env500's agents take it."""
        packed = one_state()
        look_as(self._hand, self._seat(seat), packed)
        return view_of(packed)

    def _seat(self, player: int) -> int:
        if not 0 <= player < self._seats:
            raise ValueError(f"name a seat from 0 to {self._seats - 1}, not {player}")
        return int(player)

    def resample_from_infostate(
        self, player: int, sampler: Callable[[], float]
    ) -> "FiveHundredState":
        """A state drawn uniformly from those that `player` cannot tell from this one."""
        seat, key = self._seat(player), int(sampler() * 2**53)
        if self._player == _CHANCE:
            actions = self._redeal(seat, key)
        else:
            packed = clone(self._hand)
            _deal_afresh(packed, seat, new_ways(), key)
            hands = [members(cards) for cards in dealt(packed[0]).card_sets()[: self._seats]]
            hands[seat] = self._dealt_to(seat)
            moves = packed["moves"][0, : packed["move_count"][0]].tolist()
            actions = [*itertools.chain(*hands), *moves]
        state: FiveHundredState = self.get_game().new_initial_state()
        for action in actions:
            state.apply_action(action)
        return state

    def _dealt_to(self, seat: int) -> list[int]:
        cards: list[int] = self.history()[seat * self._hand_size : (seat + 1) * self._hand_size]
        return cards

    def _redeal(self, seat: int, key: int) -> list[int]:
        """The cards dealt so far, with all but the seat's own drawn again."""
        so_far, own = self.history(), self._dealt_to(seat)
        pack = members(pack_for(self.get_game().rules).cards)
        others = np.random.default_rng(key).permutation(np.setdiff1d(pack, own))
        fresh = iter(others.tolist())
        return [card if card in own else next(fresh) for card in so_far]

    def __str__(self) -> str:
        if self._player != _CHANCE:
            return str(game_of(self._hand))
        hands = self._hand["hands"][0, : self._seats].tolist()
        return "\n".join(f"seat {seat}: {_cards_text(cards)}" for seat, cards in enumerate(hands))


class _Observer:
    """The environment's observation; with perfect recall, also what that forgets."""

    def __init__(self, perfect_recall: bool, rules: Rules) -> None:
        players = rules.players
        self._perfect_recall, self._encoding = (
            perfect_recall,
            for_rules("cards" if players == 4 else "roles", rules),
        )
        shapes: dict[str, tuple[int, ...]] = {"observation": (self._encoding.size,)}
        if perfect_recall:
            # The order of the calls follows from who made which. The last play is "hidden".
            shapes |= {"seat": (players,), "kitty": (CARDS,)}
            shapes |= {"cards_in_order": (rules.kitty_size + players * rules.hand_size, PLAYS + 1)}
        if perfect_recall and players < SEATS:  # version 1 names cards and suits by their roles
            shapes |= {"hands": (players, CARDS), "calls": (players, CALLS)}
        ends = np.cumsum([np.prod(shape) for shape in shapes.values()])
        self.tensor = np.zeros(ends[-1], np.float32)
        parts = zip(shapes.items(), np.split(self.tensor, ends[:-1]), strict=True)
        self.dict = {name: part.reshape(shape) for (name, shape), part in parts}

    def set_from(self, state: FiveHundredState, player: int) -> None:
        view = state.view(player)
        self.tensor.fill(0)
        self.dict["observation"][:] = self._observation(view)
        if self._perfect_recall:
            record = view.state
            self.dict["seat"][player] = 1
            self.dict["kitty"][members(record["kitty"])] = 1
            moves = record["moves"][len(view.calls) : record["move_count"]]
            plays = np.where(moves == HIDDEN, PLAYS, moves - FIRST_CARD)
            self.dict["cards_in_order"][np.arange(len(plays)), plays] = 1
        for name in {"hands", "calls"} & self.dict.keys():
            for row, bits in zip(self.dict[name], view.state[name], strict=False):
                row[members(bits)] = 1

    def _observation(self, view: View) -> Array:
        observation: Array = views_of(view.states).encode(self._encoding).observation[0]
        return observation

    def string_from(self, state: FiveHundredState, player: int) -> str:
        if self._perfect_recall:
            return state.information_state_string(player)
        features = self._encoding.decode(self._observation(state.view(player)))
        return "\n".join(f"{name}: {value}" for name, value in features.items())


pyspiel.register_game(_GAME_TYPE, FiveHundredGame)
