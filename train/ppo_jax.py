"""PPO by self-play in JAX: games and learning in one compiled loop, on every device there is.

python train/ppo_jax.py
env500 arena ppo.safetensors rules
JAX_NUM_CPU_DEVICES=4 python train/ppo_jax.py   # sharded, with no accelerator

It is the method of ppo.py. All the hands of an iteration are bid, and then all are played, so no
row meets both networks and no step shuffles. On one CPU, the same arguments give the same agent.
"""

import datetime
import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import typer
from jax import Array
from jax.sharding import NamedSharding, PartitionSpec

import env500
import env500.jax
from env500.encodings import CALL_SLOTS
from env500.jax import Env, Networks, State

ROLES = env500.encodings.get("roles")
ILLEGAL = -1e4
STEPS = 20_000_000  # decisions. A forced move is not one.
HANDS = 256  # in each iteration, over all devices
ROWS_PER_HAND = 5  # so a minibatch grows with the hands
ITERATIONS = 10  # in each compiled call
SLOTS = {"bidding": slice(0, CALL_SLOTS), "play": slice(CALL_SLOTS, len(ROLES.slots))}
MOST_MOVES = {"bidding": CALL_SLOTS + 2, "play": 43}
LEARNING_RATE = {"bidding": 3e-3, "play": 6e-3}
ENT_COEF = {"bidding": 0.15, "play": 0.02}  # at the start. Less, and the auction collapses.
GAE_LAMBDA = {"bidding": 0.8, "play": 0.6}
CLIP_RANGE, WEIGHT_DECAY, MOMENTUM, SQUARES = 0.2, 0.05, 0.9, 0.99
TRICK_REWARD = 22  # points, at the start. It fades, since it pays a bidder to overbid.
# Shares of the run. A bidder who cannot yet play goes down, and then every seat learns to pass.
BID_FROM, AIDS_UNTIL = 0.15, 0.5
# Nobody finds these by chance, so some hands are dealt into them.
RARE_CONTRACTS = {"misere": 0.12, "open_misere": 0.08, "no_trump": 0.05}
# Entropy cannot revive a call that has died out, as misère does while it is still played badly.
MISERES, MISERE_COEF = slice(CALL_SLOTS - 2, CALL_SLOTS), 0.03
DEVICES = "devices"

Layers = list[tuple[Array, Array]]  # two hidden ones, the policy's and the value's


class Learner(NamedTuple):
    """One phase's network, and its optimiser's state."""

    layers: Layers
    mean: Layers
    square: Layers
    updates: Array


class Moves(NamedTuple):
    """Each field is by turn and game."""

    observation: Array
    mask: Array
    action: Array
    log_prob: Array
    value: Array
    seat: Array
    is_decision: Array
    rewards: Array


def shared_outputs(phase: str) -> Array:
    """Each row adds one output to some slots' logits, so that like moves learn together."""
    slots = np.eye(len(ROLES.slots[SLOTS[phase]]), dtype=np.float32)
    if phase == "bidding":
        bids = slots[1:26].reshape(5, 5, -1)  # by level and strain
        return np.vstack([slots, bids.sum(0), bids.sum(1)])
    cards, rank = slots[:52].reshape(4, 13, -1), np.arange(13)
    traits = np.array([rank >= 0, (rank - 8) / 4, rank >= 11], np.float32)  # any, high, master
    return np.vstack([slots, *(traits @ suit for suit in cards)])


def new_learner(phase: str, width: int, rng: np.random.Generator) -> Learner:
    def layer(outputs: int, inputs: int, scale: float = 1) -> tuple[Array, Array]:
        numbers = scale * rng.uniform(-1, 1, (outputs, inputs + 1)) / inputs**0.5
        return np.float32(numbers[:, 1:]), np.float32(numbers[:, 0])

    span = ROLES.span(phase)
    policy = layer(len(shared_outputs(phase)), width, 0.01)
    if phase == "bidding":  # uniform bidding only ever reaches the ten level
        values = np.array(env500.Rules().call_values())
        policy[1][:CALL_SLOTS] = np.where(values, np.maximum(-values / 100, -3.5), 1.5)
    layers = [layer(width, span.stop - span.start), layer(width, width), policy, layer(1, width)]
    zeros = jax.tree.map(np.zeros_like, layers)
    return Learner(layers, zeros, zeros, np.int32(0))


def forward(phase: str, layers: Layers, observation: Array, mask: Array) -> tuple[Array, Array]:
    """The log of each slot's probability, and the value."""
    hidden = observation.astype(jnp.float32)
    for weight, bias in layers[:2]:
        hidden = jax.nn.relu(hidden @ weight.T + bias)
    outputs, value = (hidden @ weight.T + bias for weight, bias in layers[2:])
    logits = jnp.where(mask, outputs @ shared_outputs(phase), ILLEGAL)
    return jax.nn.log_softmax(logits), value[:, 0]


def as_networks(learners: dict[str, Learner]) -> Networks:
    """Without the values, and with the shared outputs added up."""

    def plain(phase: str) -> Layers:
        *hidden, (weight, bias), _ = jax.device_get(learners[phase].layers)
        return [*hidden, (shared_outputs(phase).T @ weight, bias @ shared_outputs(phase))]

    return Networks(plain("bidding"), plain("play"))


def play_phase(
    env: Env, phase: str, layers: Layers, states: State, done: Array, key: Array
) -> tuple[State, Moves]:
    """Play every game to the end of the phase. Those that get there early wait."""
    shaping = jnp.maximum(0, 1 - done / AIDS_UNTIL)

    def in_phase(states: State) -> Array:
        return states.legal_action_mask[:, SLOTS[phase]].any(1) & ~states.terminated

    def step_if(is_moving: Array, state: State, slot: Array) -> Any:
        return jax.lax.cond(is_moving, env.step, lambda state, _: state, state, slot)

    def turn(states: State, noise: Array) -> tuple[State, Moves]:
        observation = states.observation[:, ROLES.span(phase)]
        mask, is_moving = states.legal_action_mask[:, SLOTS[phase]], in_phase(states)
        log_probs, value = forward(phase, layers, observation, mask)
        action = (log_probs + noise).argmax(1)  # a draw from the policy
        log_prob = jnp.take_along_axis(log_probs, action[:, None], 1)[:, 0]
        after = jax.vmap(step_if)(is_moving, states, SLOTS[phase].start + action)
        seat, is_decision = states.current_player, is_moving & (mask.sum(1) > 1)
        # All that is paid before a hand's last move is for tricks.
        rewards = after.rewards * (is_moving * jnp.where(after.terminated, 1, shaping))[:, None]
        return after, Moves(observation, mask, action, log_prob, value, seat, is_decision, rewards)

    def go_on(carry: tuple[Array, State, Moves]) -> tuple[Array, State, Moves]:
        number, states, moves = carry
        states, made = turn(states, noise[number])
        return number + 1, states, jax.tree.map(lambda a, b: a.at[number].set(b), moves, made)

    masks = states.legal_action_mask[:, SLOTS[phase]]
    noise = jax.random.gumbel(key, (MOST_MOVES[phase], *masks.shape))
    shapes = jax.eval_shape(turn, states, noise[0])[1]
    empty = jax.tree.map(lambda x: jnp.zeros((MOST_MOVES[phase], *x.shape), x.dtype), shapes)
    _, states, moves = jax.lax.while_loop(lambda c: in_phase(c[1]).any(), go_on, (0, states, empty))
    return states, moves


def advantages(moves: Moves, gae_lambda: float, later: Any) -> tuple[Any, Array]:
    """Estimates along each seat's own decisions, from the last turn back.

    `later` holds, for each game and seat, the rewards up to its next decision plus the value
    there, and that decision's advantage. It is returned as it stands before these moves.
    """

    def back(later: Any, turn: Moves) -> tuple[Any, Array]:
        to_come, following = later[0] + turn.rewards, later[1]
        decides = turn.is_decision[:, None] & (turn.seat[:, None] == np.arange(to_come.shape[1]))
        value = turn.value[:, None]
        advantage = to_come + gae_lambda * following - value
        later = jnp.where(decides, value, to_come), jnp.where(decides, advantage, following)
        return later, (advantage * decides).sum(1)

    estimated: tuple[Any, Array] = jax.lax.scan(back, later, moves, reverse=True)
    return estimated


def orthogonal(matrix: Array) -> Array:
    """The matrix with all its singular values brought near 1 (Jordan et al., 2024)."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix) / (jnp.linalg.norm(matrix) + 1e-7)

    def improve(_: Array, x: Array) -> Array:
        gram = x @ x.T
        return 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x

    x = jax.lax.fori_loop(0, 5, improve, x)
    return x.T if tall else x


def muon(learner: Learner, gradients: Layers, rate: Array) -> Learner:
    """Muon for the weight matrices and Adam for the rest, with the gradients' norm cut to 1."""
    norm = jnp.sqrt(sum((each**2).sum() for each in jax.tree.leaves(gradients)))
    gradients = jax.tree.map(lambda each: each / jnp.maximum(1, norm), gradients)
    mean = jax.tree.map(lambda old, g: g + MOMENTUM * (old - g), learner.mean, gradients)
    square = jax.tree.map(lambda old, g: g**2 + SQUARES * (old - g**2), learner.square, gradients)
    updates = learner.updates + 1

    def move(weight: Array, gradient: Array, mean: Array, square: Array) -> Array:
        if weight.ndim == 2 and min(weight.shape) > 1:
            direction = orthogonal(gradient + MOMENTUM * (mean - gradient))
            size = 0.2 * max(weight.shape) ** 0.5  # so that one learning rate suits both
            return weight - rate * (WEIGHT_DECAY * weight + size * direction)
        spread = jnp.sqrt(square / (1 - SQUARES**updates)) + 1e-8
        return weight - rate * mean / (1 - MOMENTUM**updates) / spread

    layers = jax.tree.map(move, learner.layers, gradients, mean, square)
    return Learner(layers, mean, square, updates)


def update(
    phase: str, learner: Learner, moves: Moves, advantage: Array, done: Array, key: Array
) -> Learner:
    """One pass over one phase's decisions. Forced moves and waits are never read."""
    size = ROWS_PER_HAND * advantage.shape[1]
    moves, advantage = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), (moves, advantage))
    order = jnp.argsort(jax.random.uniform(key, advantage.shape) + ~moves.is_decision)

    def average(values: Array, counts: Array) -> Array:
        total, number = jax.lax.psum(((values * counts).sum(), counts.sum()), DEVICES)
        return total / jnp.maximum(number, 1)

    returns = advantage + moves.value
    advantage -= average(advantage, moves.is_decision)
    advantage /= jnp.sqrt(average(advantage**2, moves.is_decision)) + 1e-8
    ent_coef = 0.005 * (phase == "bidding") + ENT_COEF[phase] * (1 - done) ** 2
    rate = LEARNING_RATE[phase] * jnp.clip(jnp.minimum(100 * done, (1 - done) / 0.7), 0, 1)

    def loss(layers: Layers, rows: Array) -> Array:
        log_probs, value = forward(phase, layers, moves.observation[rows], moves.mask[rows])
        is_chosen = moves.action[rows, None] == np.arange(log_probs.shape[1])
        ratio = jnp.exp((log_probs * is_chosen).sum(1) - moves.log_prob[rows])
        clipped = jnp.clip(ratio, 1 - CLIP_RANGE, 1 + CLIP_RANGE)
        gain = jnp.minimum(ratio * advantage[rows], clipped * advantage[rows])
        entropy = -(jnp.exp(log_probs) * log_probs).sum(1)
        losses = (value - returns[rows]) ** 2 - gain - ent_coef * entropy
        if phase == "bidding":
            miseres = (log_probs * moves.mask[rows])[:, MISERES].sum(1)
            losses -= MISERE_COEF * (1 - done) ** 2 * miseres
        return (losses * moves.is_decision[rows]).sum()

    def learn(number: Array, learner: Learner) -> Learner:
        rows = jax.lax.dynamic_slice_in_dim(order, number * size, size)
        sums = jax.grad(loss)(learner.layers, rows), moves.is_decision[rows].sum()
        gradients, count = jax.lax.psum(sums, DEVICES)
        return muon(learner, jax.tree.map(lambda g: g / jnp.maximum(count, 1), gradients), rate)

    minibatches = jnp.maximum(1, jnp.round(jax.lax.pmean(moves.is_decision.sum() / size, DEVICES)))
    minibatches *= (phase == "play") | (done > BID_FROM)
    return jax.lax.fori_loop(0, minibatches.astype(int), learn, learner)  # type: ignore[no-any-return]


def iterate(
    env: Env, hands: int, learners: dict[str, Learner], done: Array, key: Array
) -> tuple[dict[str, Learner], Array]:
    """Play this device's hands and learn from all devices'. Also returns how many decisions."""
    key = jax.random.fold_in(key, jax.lax.axis_index(DEVICES))
    keys = iter(jax.random.split(key, 5))
    states = jax.vmap(env.init)(jax.random.split(next(keys), hands))
    moves = {}
    for phase in ("bidding", "play"):
        layers = learners[phase].layers
        states, moves[phase] = play_phase(env, phase, layers, states, done, next(keys))

    later, learned = (jnp.zeros_like(states.rewards),) * 2, {}
    for phase in ("play", "bidding"):
        later, advantage = advantages(moves[phase], GAE_LAMBDA[phase], later)
        learned[phase] = update(phase, learners[phase], moves[phase], advantage, done, next(keys))
    return learned, jax.lax.psum(sum(each.is_decision.sum() for each in moves.values()), DEVICES)


def self_play(
    steps: int = STEPS,
    rules: str = "australian",
    seed: int = 0,
    width: int = 128,
    hands: int = HANDS,
    callback: Callable[[int, Networks], object] | None = None,
) -> Networks:
    """Train for some decisions. `callback` gets the number so far, and the player, as it goes."""
    if hands % jax.device_count():
        raise ValueError(f"{hands} hands cannot be shared evenly by {jax.device_count()} devices")
    game = env500.Game(rules, seed=0).rules
    exists = {"misere": game.misere, "open_misere": game.misere and game.open_misere}
    rare = {kind: share for kind, share in RARE_CONTRACTS.items() if exists.get(kind, True)}
    fewer = {kind: share / 2 for kind, share in rare.items()}
    early = env500.jax.make(rules, "hand", must_bid=True, trick_reward=TRICK_REWARD, contracts=rare)
    late = env500.jax.make(rules, "hand", contracts=fewer)
    mesh, everywhere = jax.sharding.Mesh(jax.devices(), DEVICES), PartitionSpec()

    @functools.partial(jax.jit, static_argnums=0)
    def train(env: Env, learners: dict[str, Learner], done: Array, call: Array) -> Any:
        def once(carry: Any, key: Array) -> Any:
            learners, done = carry
            learners, made = iterate(env, hands // mesh.size, learners, done, key)
            return (learners, done + made / float(steps)), made

        loop = functools.partial(jax.lax.scan, once)
        on_each_device = jax.shard_map(
            loop, mesh=mesh, in_specs=everywhere, out_specs=everywhere, check_vma=False
        )
        keys = jax.random.split(jax.random.fold_in(jax.random.key(seed), call), ITERATIONS)
        (learners, _), made = on_each_device((learners, done), keys)
        return learners, made.sum()

    rng = np.random.default_rng(seed)
    learners = {phase: new_learner(phase, width, rng) for phase in SLOTS}
    learners = jax.device_put(learners, NamedSharding(mesh, everywhere))
    made = calls = 0
    while (done := made / steps) < 1:
        learners, more = train(early if done < AIDS_UNTIL else late, learners, done, calls)
        made, calls = made + int(more), calls + 1
        if callback:
            callback(made, as_networks(learners))
    return as_networks(learners)


def main(
    steps: Annotated[int, typer.Option(min=1)] = STEPS,
    rules: str = "australian",
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1)] = 0,
    width: Annotated[int, typer.Option(min=1)] = 128,
    hands: Annotated[int, typer.Option(min=1)] = HANDS,
    out: Path = Path("ppo.safetensors"),
    against: str = "rules",
    deals: Annotated[int, typer.Option(min=2)] = 20_000,
) -> None:
    """Train for some decisions, then measure on fresh deals."""
    if out.exists() or not out.parent.is_dir() or out.suffix != ".safetensors":
        fault = f"{out} must be a new .safetensors file in a folder"
        raise typer.BadParameter(fault, param_hint="--out")
    opponent = env500.agents.load(against)
    reports: list[tuple[int, float]] = []  # from the first call on, so compiling is not counted
    latest = None

    def report(made: int, player: Networks) -> None:
        nonlocal latest
        latest = player
        if reports and 20 * made // steps == 20 * reports[-1][0] // steps:
            return
        line = f"{min(1, made / steps):4.0%}  {made:,} steps"
        if reports and made < steps:
            pace = (time.monotonic() - reports[0][1]) / (made - reports[0][0])
            line += f", {datetime.timedelta(seconds=round(pace * (steps - made)))} left"
        reports.append((made, time.monotonic()))
        print(line, flush=True)

    print(f"Compiling for {jax.device_count()} x {jax.devices()[0].device_kind}", flush=True)
    try:
        player = self_play(steps, rules, seed, width, hands, report)
    except KeyboardInterrupt:
        saved = f", and saved {latest.save(out, rules)}" if latest else ""
        raise SystemExit(f"Stopped{saved}") from None
    print(f"Saved {player.save(out, rules)} after {time.process_time():.0f} CPU seconds")

    result = env500.arena.compare(out, opponent, deals=deals, rules=rules, workers=1)
    low, high = result.ci95
    print(f"{result.points_per_hand:+.1f} [{low:+.1f}, {high:+.1f}] against {against}")


if __name__ == "__main__":
    typer.run(main)
