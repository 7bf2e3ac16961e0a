"""Putting an object through its paces, and noting all that it shows.

The same code runs under a release, to make its notes, and under today's tree, to check them. So
what is noted under an existing key must never change. Pickles name this module.
"""

import collections
import functools
import hashlib
import json
import shlex
import sys
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

import env500
from env500 import ACTIONS, BatchEnv, Deal, Game, HandResult, IllegalActionError, Move, Rules, Trick

_TABLE = (
    "phase rules scores winner dealer contract bidder trump led_suit tricks_won voids history "
    "calls trick tricks seat discards"
)
_SHOWN = {
    Game: f"{_TABLE} deal hands results names",
    env500.View: f"{_TABLE} partner team to_act hand kitty open_hand seed observation action_mask",
    env500.Views: "observation action_mask seed",
    env500.OutcomeTable: "player rules columns tricks",
    HandResult: "contract bidder tricks made points scores rules deal calls history",
    Deal: "hands kitty dealer",
    Move: "seat action",
    Trick: "plays winner",
    Rules: "misere misere_below_eights open_misere_any_time expose_after_first_trick slam "
    "back_door must_bid_to_win discard_tricks",
}
_ECHO = """import json, pathlib, sys
for line in sys.stdin:
    pathlib.Path("request.json").write_text(line)
    request = json.loads(line)
    print(json.dumps({"id": request["id"], "action": request["legal"][0], "note": 1}), flush=True)
"""


def lowest_legal(view):
    """A user's function as an agent. Pickles name it."""
    return view.legal_actions()[0]


class Spendthrift(env500.agents.Agent):
    """A user's class as an agent. Pickles name it."""

    def choose(self, view):
        return view.legal_actions()[0 if view.phase == "bid" else -1]


def linear_policy(observation, action_mask, *_):
    """A user's policy, in whole numbers so that every processor agrees. Pickles name it."""
    inputs, slots = np.ogrid[: observation.shape[1], : action_mask.shape[1]]
    sums = observation.astype(np.int64) @ (inputs * (slots + 3) % 7 - 3)
    return sums % 16 / 8 - slots * (slots < 28), sums[:, 0] % 8 / 8


def own_score(views):
    """A user's feature. Pickles name it."""
    return np.array([view.scores[view.team] for view in views]) / 1024


def own_cards(view):
    """A user's feature as a kernel. Pickles name it."""
    return view.hands[view.viewer]


def _attribute(value, name):
    """A view's own observation is in `"cards"`, which is for four players."""
    if name in ("observation", "action_mask"):
        views = value if isinstance(value, env500.Views) else env500.Views([value])
        if len(views) and views[0].rules.players == 3:
            value = views.encode("roles")
    return getattr(value, name)


def plain(value):
    """The documented attributes of a value, as JSON would hold them."""
    for kind, names in _SHOWN.items():
        if isinstance(value, kind):
            return {name: plain(_attribute(value, name)) for name in names.split()}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


class Digests:
    """A running SHA-256 for each name, of types and shapes as well as values."""

    def __init__(self):
        self.hashes = collections.defaultdict(hashlib.sha256)

    def add(self, name, values):
        array = np.asarray(values)
        array = array + 0.0 if array.dtype.kind == "f" else array  # -0.0 is the same reward as 0.0
        little = array.astype(array.dtype.newbyteorder("<"))
        self.hashes[name].update(f"{array.dtype.name}{array.shape}".encode() + little.tobytes())

    def hex(self):
        return {name: hashed.hexdigest() for name, hashed in self.hashes.items()}


def scripted_actions(mask, turn, offend):
    """A pass or a low bid, or any card. From a hash, since NumPy's generators may change."""
    noise = np.frombuffer(hashlib.shake_128(str(turn).encode()).digest(len(mask)), np.uint8)
    actions = []
    for number, row in zip(noise.tolist(), mask, strict=True):
        choices = np.flatnonzero(row).tolist()
        if row[0]:
            choices = [0] * 7 + choices[1:4] + choices[-1:] * (number > 127)
        actions.append(row.argmin() if offend and number < 3 else choices[number % len(choices)])
    return actions


class Trace(Digests):
    def note(self, **shown):
        for name, value in shown.items():
            if not isinstance(value, np.ndarray):
                value = np.frombuffer(json.dumps(plain(value)).encode(), np.uint8)
            self.add(name, value)

    def hex(self):
        return {name: digest[:16] for name, digest in super().hex().items()}


class Door(Trace):
    """One kind of environment, behind the three calls that `drive` makes."""

    def __init__(self, env):
        super().__init__()
        self.env = env
        self.endings = 0


class AecDoor(Door):
    def reset(self, seed=None):
        self.env.reset(seed=seed)

    def masks(self):
        return [self.env.last()[0]["action_mask"]]

    def step(self, actions):
        env = self.env
        env.step(actions[0])
        for agent in env.agents:
            self.note(**env.observe(agent), rewards=env.rewards[agent])
        self.note(state=env.state(), to_act=env.agent_selection, last=env.last()[1:4])
        if any(env.last()[2:4]):
            self.endings += 1
            self.note(game=env.unwrapped.game)
            for _ in env.agent_iter():
                self.note(last=env.last()[1:4])
                env.step(None)
            self.reset()


class BatchDoor(Door):
    latest = None

    def reset(self, seed=None):
        self._note_step(self.env.reset(seed=seed))
        self.note(game=self.env.game(0))

    def masks(self):
        if self.latest is None:
            return self.env.views().encode(self.env.encoding).action_mask
        return self.latest.action_mask

    def step(self, actions):
        step = self.env.step(actions)
        self._note_step(step)
        for row in np.flatnonzero(step.terminated | step.truncated):
            self.endings += 1
            self.note(final_observation=self.env.final_observation(row))

    def _note_step(self, step):
        self.latest = step
        fields = ("observation", "action_mask", "seat", "rewards", "terminated", "truncated")
        self.note(**{name: getattr(step, name) for name in fields})
        self.note(state=self.env.state(), view_seeds=self.env.views().seed)


class SeatDoor(Door):
    def reset(self, seed=None):
        observation, info = self.env.reset(seed=seed)
        self.note(observation=observation, action_mask=info["action_mask"])

    def masks(self):
        return [self.env.unwrapped.action_masks()]

    def step(self, actions):
        observation, reward, terminated, truncated, info = self.env.step(actions[0])
        self.note(observation=observation, action_mask=info["action_mask"])
        self.note(reward=reward, terminated=terminated, truncated=truncated)
        if terminated or truncated:
            self.endings += 1
            self.note(view=self.env.unwrapped.view)
            self.reset()


class VectorDoor(SeatDoor):
    def masks(self):
        waiting = ~self.env.action_masks().any(axis=1)
        if waiting.any() and self.env.metadata["autoreset_mode"] == AutoresetMode.DISABLED:
            self.note(observation=self.env.reset(options={"reset_mask": waiting})[0])
        masks = self.env.action_masks()
        return masks | ~masks.any(axis=1, keepdims=True)  # a waiting game ignores its action

    def step(self, actions):
        observation, reward, terminated, truncated, info = self.env.step(np.array(actions))
        self.note(observation=observation, action_mask=info["action_mask"])
        self.note(reward=reward, terminated=terminated, truncated=truncated)
        for row in np.flatnonzero(terminated | truncated):
            self.endings += 1
            if self.env.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP:
                self.note(final_obs=info["final_obs"][row], ended=info["_final_obs"])
                self.note(final_mask=info["final_info"]["action_mask"][row])


class Sb3Door(Door):
    def reset(self, seed=None):
        if seed is not None:
            self.env.seed(seed)
        self.note(observation=self.env.reset())

    def masks(self):
        return self.env.env_method("action_masks")

    def step(self, actions):
        observation, reward, done, infos = self.env.step(np.array(actions))
        self.note(observation=observation, action_mask=self.env.action_masks())
        self.note(reward=reward, done=done)
        for row in np.flatnonzero(done):
            self.endings += 1
            self.note(terminal_observation=infos[row]["terminal_observation"])
            self.note(truncated=infos[row]["TimeLimit.truncated"])


DOORS = {
    "aec": AecDoor,
    "batch": BatchDoor,
    "seat": SeatDoor,
    "vector": VectorDoor,
    "sb3": Sb3Door,
}


def make(door, encoding="cards", **settings):
    name = f"env500/FiveHundred-v{int(encoding != 'cards')}"
    settings["encoding"] = encoding
    if door == "sb3":
        from env500.training import SB3VecEnv

        return SB3VecEnv(3, **settings)
    return {
        "aec": lambda: env500.env(**settings),
        "batch": lambda: BatchEnv(3, **settings),
        "seat": lambda: gymnasium.make(name, **settings),
        "vector": lambda: gymnasium.make_vec(name, 3, **{"autoreset_mode": "SameStep"} | settings),
    }[door]()


def play(door, turns):
    for turn in turns:
        door.step(scripted_actions(door.masks(), turn, offend=False))


def drive(env, door, turns, begin="as it stands", last_seed=9):
    """Go on through endings, an illegal move, a reset in mid-episode and a seeded reset."""
    if begin == "seeded":
        DOORS[door](env).reset()  # with no seed this need only work
    door = DOORS[door](env)
    if begin != "as it stands":
        door.reset(7 if begin == "seeded" else None)
    play(door, range(turns))
    try:
        door.step([np.argmin(mask) for mask in door.masks()])
    except IllegalActionError:
        door.note(refused=True)
    for seed in (None, last_seed):
        door.reset(seed)
        play(door, range(turns // 4))
    if not isinstance(env, BatchEnv):
        env.close()
    return door.hex() | {"endings": door.endings}


def turns_until_truncated(door):
    """With everybody passing, which shows where a match is cut off by default."""
    door = DOORS[door](make(door, partner="always_pass", opponents="always_pass"))
    door.reset(0)
    for turn in range(1, 1000):
        door.step([ACTIONS.index("PASS")] * len(door.masks()))
        if door.endings:
            return turn
    return None


def options(rules):
    """Those that came after the eight in `_SHOWN`."""
    later = "players chart one_round misere_any_time open_misere open_misere_value defenders_cap"
    return [getattr(rules, name) for name in later.split()]


def game_trace(game):
    """To the end of the match."""
    trace, turn = Trace(), 0
    trace.note(copy=game.copy(), options=options(game.rules))
    while game.phase != "over":
        view = game.view()
        trace.note(view=view, legal=game.legal_actions())
        mask = np.isin(range(len(ACTIONS)), view.legal_actions())
        game.play(scripted_actions([mask], turn, offend=False)[0])
        turn += 1
    trace.note(game=game)
    return trace.hex() | {"hands": len(game.results)}


def value_trace(value):
    """What a value shows, and what comes of using it."""
    trace = Trace()
    trace.note(**plain(value))
    if isinstance(value, env500.View):
        trace.note(legal=value.legal_actions(), choice=env500.agents.load("rules").choose(value))
    elif isinstance(value, env500.Views):
        trace.note(each=list(value), choices=env500.agents.load("rules").act(value))
    elif isinstance(value, HandResult):
        trace.note(saved=env500.records.loads(env500.records.dumps(value)).results)
    elif isinstance(value, Deal):
        same = Deal(value.hands, value.kitty, value.dealer)
        trace.note(equal=value in {same}, game=Game(seed=0, deal=value))
    elif isinstance(value, Rules):
        trace.note(equal=value in {Rules(**plain(value))}, game=Game(value, seed=0))
        trace.note(options=options(value))
    else:
        players = value.rules.players
        encoding = "cards" if players == 4 else "roles"
        batch = BatchEnv(2, seed=0, outcomes=value, rules={"players": players}, encoding=encoding)
        trace.note(batch=batch.reset().observation, deals=[*map(value.deal, range(len(value)))])
        trace.note(rewards=[batch.step([a, a]).rewards for a in [7] + [0] * (players - 1)])
    return trace.hex()


def agent_trace(agent, every=1):
    with agent:
        return {"name": agent.name, "moves": agent.act(rules_views()[::every]).tolist()}


def result_trace(result):
    return {"json": json.loads(json.dumps(result.to_dict())), "hands": len(result.hands())}


def play_spiel(state, turns):
    """Yields after each move or card dealt."""
    for turn in turns:
        if state.is_terminal():
            return
        legal = state.legal_actions()
        if state.is_chance_node():
            state.apply_action(legal[turn * 7 % len(legal)])
        else:
            mask = state.view(state.current_player()).action_mask
            state.apply_action(1 if mask[1] else scripted_actions([mask], turn, offend=False)[0])
        yield


def spiel_trace(state):
    """To the end of the hand, and then through a new hand of the same game."""
    trace = Trace()
    for hand in (state, state.get_game().new_initial_state()):
        for _ in play_spiel(hand, range(1000)):
            trace.note(to_act=hand.current_player(), legal=hand.legal_actions())
            trace.note(known=[hand.information_state_string(seat) for seat in range(4)])
        trace.note(history=hand.history(), returns=hand.returns(), view=hand.view(0))
        trace.note(tensor=hand.information_state_tensor(1))
    return trace.hex()


def figures(value):
    """As JSON. Whole-number arrays become digests, and others a sum that allows for rounding."""
    if isinstance(value, dict):
        return {str(key): figures(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [figures(item) for item in value]
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        flat = np.nan_to_num(value.ravel().astype(float), posinf=0, neginf=0)
        return [*value.shape, float(np.abs(flat + 1) @ np.sqrt(np.arange(1, flat.size + 1)))]
    if isinstance(value, np.ndarray | Game | env500.Views):
        trace = Trace()
        trace.note(all=value.astype(np.int64) if isinstance(value, np.ndarray) else value)
        return trace.hex()["all"]
    return plain(value)


def read(thing, names):
    return {name: getattr(thing, name) for name in names.split()}


def hands_shown(hands):
    arrays = read(hands, "row contract bidder tricks made points scores winner")
    return arrays | {"summary": hands.summary()}


def positions_shown(positions):
    few = positions[:8]
    return {
        "views": positions.views(),
        "game": positions.game(1),
        "hidden": positions.hidden("roles"),
        "played_out": positions.played_out("rules"),
        "playouts": few.playouts("roles", "rules"),
        "outcomes": few.outcomes(),
    }


def rollout_shown(rollout):
    arrays = "observation action_mask action log_prob value reward advantage returns margin "
    return read(rollout, arrays + "bidding seat game hand following") | {
        "hands": hands_shown(rollout.hands),
        "views": rollout.positions[:8].views(),
        "estimate": rollout.estimate(rollout.value / 2, rollout.reward, 1.0, 0.95),
    }


def collector_shown(collector):
    with collector:
        rollouts = [collector.collect(linear_policy, steps=steps) for steps in (3, 14)]
    return {"rollouts": [rollout_shown(rollout) for rollout in rollouts]}


def odds_shown(odds):
    hands = env500.Collector(8, seed=0).collect(env500.agents.load("rules")).hands
    return {"table": odds.table, "gains": odds.gains(hands)}


def scenario_shown(scenario):
    batch = BatchEnv(2, seed=0, encoding="roles", scenario=scenario)
    batch.reset()
    return {"words": str(scenario), "games": [batch.game(0), batch.game(1)]}


def encoding_shown(encoding):
    encoded = rules_views().encode(encoding)
    return read(encoding, "name size slots") | read(encoded, "observation action_mask actions")


def advice_shown(advice):
    fields = "action moves points ci95 make_chance win_chance behind behind_ci95 deals"
    choices = [read(choice, fields) for choice in (*advice, *advice.rejected)]
    return {"choices": choices, "is_clear": advice.is_clear, "json": advice.to_dict()}


def samples_shown(samples):
    games = {"games": list(samples), "chances": samples.summary().chances}
    return read(samples, "effective_size unexplained") | games


def regret_shown(regret):
    fields = "deal hand seat dealer moves scores call better kind cost"
    examples = [read(example, fields) for example in regret.examples]
    return read(regret, "total by_kind hands calls") | {"examples": examples}


def sweep_shown(sweep):
    table = json.loads(sweep.table.to_json())
    return {"table": table, "best": sweep.best, "confirmed": sweep.confirmed.to_dict()}


def verdicts_shown(verdicts):
    return {"each": [read(one, "trick seat action results best lost") for one in verdicts]}


def replay_shown(replay):
    with tempfile.TemporaryDirectory() as folder:
        replay.save(Path(folder, "page.html"))
        return {
            "page": hashlib.sha256(
                Path(folder, "page.html").read_text("utf-8").encode()
            ).hexdigest()
        }


def trace_of(thing, kind, **how):
    if kind in DOORS:
        return drive(thing, kind, **how)
    tracers = {
        "game": game_trace,
        "value": value_trace,
        "agent": agent_trace,
        "result": result_trace,
        "openspiel": spiel_trace,
        "hands": hands_shown,
        "positions": positions_shown,
        "rollout": rollout_shown,
        "collector": collector_shown,
        "odds": odds_shown,
        "scenario": scenario_shown,
        "encoding": encoding_shown,
        "advice": advice_shown,
        "samples": samples_shown,
        "regret": regret_shown,
        "sweep": sweep_shown,
        "verdicts": verdicts_shown,
        "replay": replay_shown,
        "exploit": lambda found: read(found, "minutes") | found.result.to_dict(),
        "dict": lambda thing: thing.to_dict(),
        "data": lambda thing: {"data": thing},
        "fields": read,
    }
    return figures(tracers[kind](thing, **how))


def self_play(choose, rules, games, turns):
    """A digest of the moves that `choose(turn, views)` makes at every seat of seeded matches."""
    batch, trace = BatchEnv(games, seed=500, rules=rules, max_hands=12, encoding="roles"), Trace()
    batch.reset()
    sides = len(batch.game(0).scores)
    batch.reset(500, {"scores": [_starting_scores(row)[:sides] for row in range(games)]})
    for turn in range(turns):
        views = batch.views()
        actions = np.asarray(choose(turn, views), np.int64)
        trace.note(moves=actions)
        batch.step((views.encode("roles").actions == actions[:, None]).argmax(axis=1))
    return trace.hex()["moves"]


def _starting_scores(row):
    """Spread over the whole range, since bidding changes as a team nears either door."""
    return [row * step % 990 - 490 if row % 4 else 0 for step in (370, 610, 230)]


@functools.cache
def rules_views():
    """Positions of every phase."""
    batch, agent, views = BatchEnv(4, seed=11, encoding="cards"), env500.agents.load("rules"), []
    batch.reset()
    for _ in range(60):
        views += batch.views()
        batch.step(agent.act(batch.views()))
    return env500.Views(views)


def moments(chances):
    """One number for each row of probabilities, which moves if any of them does."""
    return chances @ np.sqrt(np.arange(len(ACTIONS)))


def arena_trace(function, agents, settings):
    settings = {"workers": 1} | settings
    if function == "compare":
        result = whole = env500.arena.compare(*agents, **settings)
    else:
        whole = env500.arena.round_robin(agents, **settings)
        (result,) = whole.results
    try:
        kept = len(whole.hands())
    except ValueError:
        kept = None
    shown = figures(read(result, "deals seed rules points_per_hand win_rate truncated"))
    return shown | {"hands": result.profiles[0].hands, "kept": kept}


def request_for(view):
    """What a program is sent, by the protocol. It needs an empty working folder."""
    Path("echo.py").write_text(_ECHO)
    with env500.agents.load(f"cmd:{shlex.quote(sys.executable)} echo.py") as agent:
        choice = agent.choose(view)
    return json.loads(Path("request.json").read_text()) | {"id": None, "choice": choice}


def file_trace(path):
    """What a stored file means to whatever reads its kind."""
    if path.suffix == ".txt":
        games = list(env500.records.read(path))
        trace = {"request": request_for(games[0].view())} if games[0].phase != "over" else {}
        for encoding in ["roles", "cards"] if games[0].rules.players == 4 else ["roles"]:
            trace[encoding] = env500.records.to_arrays(games, encoding=encoding)
        return figures(trace | {"games": [game_trace(game) for game in games]})
    if path.suffix == ".csv":
        return figures({"deals": env500.arena.read_deals(path)})
    if path.name.startswith("outcomes"):
        return value_trace(env500.OutcomeTable.load(path))
    chances = env500.agents.load(path).probabilities(rules_views())
    return {"moments": moments(chances).round(6).tolist()}


def resumed(folder):
    """Finish a stopped run. Its weights depend on the processor, so only its course is noted."""
    from env500.training import resume

    def measurements():
        path = folder / "metrics.jsonl"
        return [*map(json.loads, path.read_text().splitlines())] if path.exists() else []

    before, shares = measurements(), []
    agent = resume(folder, progress=lambda done, _: shares.append(done))
    after, view = measurements(), Game(seed=0).view()
    return {
        "shares": shares,
        "agent": agent.name,
        "plays": env500.agents.load(agent).choose(view) in view.legal_actions(),
        "measurements": [len(before), len(after)],
        "kept": after[: len(before)] == before,
        "last": dict.fromkeys(sorted(before[-1].keys() & after[-1].keys()) if before else (), True),
    }
