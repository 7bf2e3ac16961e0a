"""Episodes and their rewards, as a Pgx environment."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pgx
from jax import Array
from pgx._src import struct

from env500.engine.actions import FIRST_CARD, FIRST_JOKER_LEAD, PASS
from env500.engine.scoring import TARGET
from env500.engine.seats import NOBODY
from env500.engine.state import BID, OVER
from env500.envs.aec import VERSIONS
from env500.envs.settings import DEFAULT_MAX_HANDS, REWARDS, Settings
from env500.game.deal import deal_of
from env500.game.game import Game
from env500.game.rules import PRESETS, Rules, RulesLike, as_rules
from env500.jax import deal, roles
from env500.jax import rules as book
from env500.jax.cards import ALONE, CARD_AT, at, pick
from env500.jax.rules import Match
from env500.render.drawing import HEIGHT, WIDTH
from env500.support.checks import flag, integer, shown

_PRESETS = ("australian", "basic", "club", "american")
_OPTIONS = sorted({option for name in _PRESETS for option in PRESETS[name].changes()})
_compiled = functools.partial(jax.jit, static_argnums=0)  # so each is traced once, and never eager


@struct.dataclass
class State(pgx.State):  # type: ignore[misc]
    """One game, with the fields that Pgx gives every state."""

    _match: Match
    _roles: roles.Roles  # of the seat to act
    _key: Array  # decides the later deals
    _rules: Rules = struct.field(pytree_node=False)

    @property
    def env_id(self) -> str:
        return "env500"

    def to_svg(self) -> str:
        """A picture of the game, or of each game in a batch."""
        shape = self.current_player.shape
        matches = [jax.tree.map(lambda x, i=i: x[i], self._match) for i in np.ndindex(shape)]
        each = enumerate(_game(self._rules, match)._repr_svg_() for match in matches)
        pictures = "".join(f'<svg y="{n * HEIGHT}" height="{HEIGHT}">{p}</svg>' for n, p in each)
        size = f'width="{WIDTH}" height="{len(matches) * HEIGHT}"'
        return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{pictures}</svg>'

    def save_svg(self, filename: str | Path) -> None:
        """Write that picture.

        Args:
            filename: where.
        """
        Path(filename).write_text(self.to_svg(), "utf-8")


def _game(rules: Rules, match: Match, max_hands: int = 1, seed: int = 0) -> Game:
    match = jax.device_get(match)
    piles = (match.dealt[:, None] & ALONE).any(-1) @ (1 << np.arange(len(ALONE)))
    scores = (match.scores - match.points).tolist()
    game = Game(rules, seed, deal_of(piles.tolist(), match.dealer), scores, max_hands)
    for action in match.moves[: match.move_count].tolist():
        game.play(action)
    return game


class Env(pgx.Env):  # type: ignore[misc]
    """What `make` returns. Its functions are for one game: batch them with `jax.vmap`."""

    id, version = "env500", VERSIONS["roles"]
    num_actions, observation_shape = len(roles.ROLES.slots), (roles.ROLES.size,)

    def __init__(self, settings: Settings, auto_reset: bool) -> None:
        self.rules, self.encoding = settings.rules, settings.encoding
        self._settings, self._setup, self._auto_reset = settings, settings.setup[0], auto_reset

    @property
    def num_players(self) -> int:
        return self.rules.players

    def init(self, key: Array) -> State:
        """Start an episode.

        Args:
            key: decides all its deals, whatever moves are made.
        """
        state: State = self._init(jax.random.bits(key, (2,), jnp.uint32))
        return state

    def step(self, state: State, action: Array, key: Array | None = None) -> State:
        """Make a move. An illegal one ends the episode with Pgx's penalty.

        Args:
            state: the game. If it is over, and is not reset automatically, nothing happens.
            action: a slot of `"roles"`.
            key: is not used, since the state has its own.
        """
        slot = jnp.asarray(action)
        if slot.shape or not jnp.issubdtype(slot.dtype, jnp.integer):
            raise TypeError(
                f"an action is one integer, not {slot.dtype} of shape {slot.shape}: "
                "for a batch, use jax.vmap(env.step)"
            )
        after: State = self._step(state, slot.astype(jnp.int32))
        return after

    def observe(self, state: State, player_id: Array | None = None) -> Array:
        """What a seat sees.

        Args:
            state: the game.
            player_id: the seat; by default, the one to act.
        """
        if player_id is not None and not isinstance(player_id, jax.Array):
            player_id = integer("a seat", player_id, 0, self.num_players - 1)
        return self._observe(state, state.current_player if player_id is None else player_id)

    def game(self, state: State) -> Game:
        """The same position as a `Game`, from its current hand on. Later deals are its own.

        Args:
            state: one game, outside `jit`.
        """
        if not isinstance(state, State):
            raise TypeError(f"state must be an env500.jax.State, not {shown(state)}")
        if shape := state.current_player.shape:
            raise ValueError(
                f"this state is a batch of shape {shape}: "
                "take one game with jax.tree.map(lambda x: x[0], state)"
            )
        hands_left = self._settings.max_hands - int(state._match.hand_number)
        max_hands = 1 if state._match.phase == OVER else hands_left
        return _game(state._rules, state._match, max_hands, seed=int(state._key[0]))

    @_compiled
    def _init(self, key: Array) -> State:
        drawn, no = self._draw(key), jnp.bool_(False)
        match = self._deal(drawn, drawn.dealer, jnp.zeros(self.rules.sides, jnp.int32), 0)
        rewards = jnp.zeros(self.num_players, jnp.float32)
        return self._state(match, drawn.next_key, jnp.int32(0), rewards, no, no)

    @_compiled
    def _step(self, state: State, slot: Array, key: None = None) -> State:
        is_live = self._auto_reset | ~(state.terminated | state.truncated)
        is_legal = (state.legal_action_mask & (slot == np.arange(self.num_actions))).any()
        moves, forfeits = is_live & is_legal, is_live & ~is_legal
        match = pick(moves, self._move(state, slot), state._match)
        rewards = jnp.where(moves, self._rewards(state._match, match), 0)
        penalty = self._step_with_illegal_action(state, state.current_player).rewards
        rewards = jnp.where(forfeits, penalty, rewards).astype(jnp.float32)

        is_scored = moves & (match.phase == OVER)
        is_decided = bool(self._setup["single_hand"]) | (match.winner != NOBODY)
        is_last = match.hand_number + 1 >= self._settings.max_hands
        terminated = jnp.where(is_live, forfeits | (is_scored & is_decided), state.terminated)
        truncated = jnp.where(is_live, is_scored & is_last & ~is_decided, state.truncated)
        steps, key = state._step_count + is_live, state._key
        if self._auto_reset or self._settings.max_hands > 1:
            # One shuffle serves for a match's next hand and for a new episode's first.
            drawn, ends = self._draw(key), terminated | truncated
            goes_on = book.clockwise(self.rules, match.dealer), match.scores, match.hand_number + 1
            fresh = self._deal(drawn, *pick(ends, (drawn.dealer, 0, 0), goes_on))
            deals = jnp.where(ends, self._auto_reset, is_scored)
            match, key = pick(deals, (fresh, drawn.next_key), (match, key))
            steps = jnp.where(ends & self._auto_reset, 0, steps)
        return self._state(match, key, steps, rewards, terminated, truncated)

    @_compiled
    def _observe(self, state: State, seat: Array) -> Array:
        arranged = roles.arrange(self.rules, state._match, seat)
        return roles.observe(self.rules, state._match, seat, arranged)

    def _draw(self, key: Array) -> deal.Draw:
        return deal.draw(self.rules, self._setup["contract_limits"], key)

    def _deal(self, drawn: deal.Draw, dealer: Array, scores: Array, number: Array) -> Match:
        piles = deal.piles_of(drawn.holders)
        match = book.open_auction(self.rules, piles, dealer, scores, jnp.int32(number))
        if self._setup["contract_limits"].any():
            return deal.deal_into_contract(self.rules, match, drawn)
        return match

    def _move(self, state: State, slot: Array) -> Match:
        card = roles.card_in(state._roles, slot)
        plain = FIRST_CARD + at(CARD_AT.ravel(), card.suit * CARD_AT.shape[1] + card.bit)
        play = jnp.where(card.played_as == card.suit, plain, FIRST_JOKER_LEAD + card.played_as)
        match = book.note_move(state._match, jnp.where(state._match.phase == BID, slot, play))
        return book.make_move(self.rules, match, jnp.clip(slot, 0, FIRST_CARD - 1), card)

    def _rewards(self, before: Match, after: Match) -> Array:
        """For one move. A hand has no points, and a match no winner, until it is scored."""
        rules, sides = self.rules, np.arange(self.rules.sides)

        def zero_sum(amount: Array, side: Array) -> Array:
            return jnp.where(side == sides, amount, -amount / (rules.sides - 1))

        def lead(match: Match) -> Array:
            return 2 * book.bidders_tricks(rules, match) - match.tricks.sum()

        others = (after.points.sum() - after.points) / (rules.sides - 1)
        by_side = {
            "win": zero_sum(1.0 * (after.winner != NOBODY), after.winner),
            "margin": (after.points - others) / TARGET,
            "points": after.points,
        }[REWARDS[self._setup["reward"]]]
        if worth := self._setup["trick_reward"]:
            earned = jnp.where(book.is_misere(after), 0, worth * (lead(after) - lead(before)))
            by_side += zero_sum(earned, book.side_of(rules, after.bidder))
        return jnp.tile(by_side, rules.players // rules.sides)

    def _state(self, match: Match, key: Array, steps: Array, *outcome: Array) -> State:
        rules, seat, (rewards, terminated, truncated) = self.rules, match.seat, outcome
        arranged = roles.arrange(rules, match, seat)
        calls = book.legal_calls(rules, match)
        if self._settings.must_bid:
            calls = jnp.where(match.passes == rules.players - 1, calls & ~(1 << PASS), calls)
        mask = roles.legal_slots(match, arranged, calls)
        if not self._auto_reset:
            mask |= terminated | truncated  # as in Pgx, so that a softmax stays finite
        observation = roles.observe(rules, match, seat, arranged)
        public = seat, observation, rewards, terminated, truncated, mask
        return State(*public, steps, match, arranged, key, rules)


def make(
    rules: RulesLike = "australian",
    episode: str = "match",
    reward: str | None = None,
    *,
    max_hands: int = DEFAULT_MAX_HANDS,
    must_bid: bool = False,
    trick_reward: float = 0,
    contracts: Mapping[str, float] | None = None,
    auto_reset: bool = False,
    **settings: Any,
) -> Env:
    """An environment whose observations and actions are those of `"roles"`.

    Args:
        rules: `"australian"`, `"basic"`, `"club"`, `"american"`, or any mix of their options.
        episode, reward, max_hands, must_bid, trick_reward, contracts: as for `env500.env`.
        auto_reset: a game that ends shows the start of its next episode, with the last one's
            rewards and ending. It is faster than Pgx's wrapper, which observes twice.
        settings: any other is refused.
    """
    for name in settings:
        raise TypeError(
            f"env500.jax has no setting {shown(name)}: it takes rules, episode, reward, max_hands, "
            "must_bid, trick_reward, contracts and auto_reset. env500.BatchEnv has more"
        )
    for name, value in as_rules(rules).changes().items():
        if name not in _OPTIONS:
            raise ValueError(
                f"env500.jax does not have the rule {name}={value!r}: it plays "
                f"{', '.join(_PRESETS)} and any mix of their options. env500.BatchEnv plays it"
            )
    aids: dict[str, Any] = {"must_bid": must_bid, "trick_reward": trick_reward}
    checked = Settings(rules, episode, reward, max_hands=max_hands, contracts=contracts, **aids)
    return Env(checked, flag("auto_reset", auto_reset))
