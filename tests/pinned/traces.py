"""Putting an object through its paces, and noting all that it shows.

The same code runs under a release, to make its notes, and under today's tree, to check them. So
what is noted under an existing key must never change.
"""

import json

import gymnasium
import numpy as np

import env500
from env500 import ACTIONS, BatchEnv, Deal, Game, HandResult, IllegalActionError, Move, Rules, Trick
from tests.pinned.test_environment import Digests, scripted_actions

ENV_ID = "env500/FiveHundred-v0"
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


def lowest_legal(view):
    """A user's function as an agent. Pickles name it."""
    return view.legal_actions()[0]


class Spendthrift(env500.agents.Agent):
    """A user's class as an agent. Pickles name it."""

    def choose(self, view):
        return view.legal_actions()[0 if view.phase == "bid" else -1]


def plain(value):
    """The documented attributes of a value, as JSON would hold them."""
    for kind, names in _SHOWN.items():
        if isinstance(value, kind):
            return {name: plain(getattr(value, name)) for name in names.split()}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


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
    def reset(self, seed=None):
        self._note_step(self.env.reset(seed=seed))
        self.note(game=self.env.game(0))

    def masks(self):
        return self.env.views().action_mask

    def step(self, actions):
        step = self.env.step(actions)
        self._note_step(step)
        for row in np.flatnonzero(step.terminated | step.truncated):
            self.endings += 1
            self.note(final_observation=self.env.final_observation(row))

    def _note_step(self, step):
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
        return self.env.action_masks()

    def step(self, actions):
        observation, reward, terminated, truncated, info = self.env.step(np.array(actions))
        self.note(observation=observation, action_mask=info["action_mask"])
        self.note(reward=reward, terminated=terminated, truncated=truncated)
        for row in np.flatnonzero(terminated | truncated):
            self.endings += 1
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


def make(door, **settings):
    if door == "sb3":
        from env500.training import SB3VecEnv

        return SB3VecEnv(3, **settings)
    return {
        "aec": lambda: env500.env(**settings),
        "batch": lambda: BatchEnv(3, **settings),
        "seat": lambda: gymnasium.make(ENV_ID, **settings),
        "vector": lambda: gymnasium.make_vec(ENV_ID, 3, **settings),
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


def game_trace(game):
    """To the end of the match."""
    trace, turn = Trace(), 0
    trace.note(copy=game.copy(), text=env500.records.dumps(game))
    while game.phase != "over":
        view = game.view()
        trace.note(view=view, legal=game.legal_actions())
        game.play(scripted_actions([view.action_mask], turn, offend=False)[0])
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
        trace.note(text=env500.records.dumps(value))
    elif isinstance(value, Deal):
        same = Deal(value.hands, value.kitty, value.dealer)
        trace.note(equal=value in {same}, game=Game(seed=0, deal=value))
    elif isinstance(value, Rules):
        trace.note(equal=value in {Rules(**plain(value))}, game=Game(value, seed=0))
    else:
        trace.note(batch=BatchEnv(2, seed=0, outcomes=value).reset().observation)
    return trace.hex()


def agent_trace(agent):
    return {"name": agent.name, "moves": agent.act(rules_views()).tolist()}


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


def trace_of(thing, kind, **how):
    if kind in DOORS:
        return drive(thing, kind, **how)
    tracers = {
        "game": game_trace,
        "value": value_trace,
        "agent": agent_trace,
        "result": result_trace,
        "openspiel": spiel_trace,
    }
    return tracers[kind](thing)


def self_play(choose, rules, games, turns):
    """A digest of the moves that `choose(turn, views)` makes at every seat of seeded matches."""
    batch, trace = BatchEnv(games, seed=500, rules=rules, max_hands=12), Trace()
    batch.reset(options={"scores": [_starting_scores(row) for row in range(games)]})
    for turn in range(turns):
        actions = choose(turn, batch.views())
        trace.note(moves=np.asarray(actions, np.int64))
        batch.step(actions)
    return trace.hex()["moves"]


def _starting_scores(row):
    """Spread over the whole range, since bidding changes as a team nears either door."""
    return (0, 0) if row % 4 == 0 else (row * 370 % 990 - 490, row * 610 % 990 - 490)


def rules_views():
    """Positions of every phase."""
    batch, agent, views = BatchEnv(4, seed=11), env500.agents.load("rules"), []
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
    figures = ("deals", "seed", "rules", "points_per_hand", "win_rate", "truncated")
    own = result.profiles[0]
    shown = {name: plain(getattr(result, name)) for name in figures}
    return shown | {"hands": own.hands, "left_on_table": own.left_on_table, "kept": kept}
