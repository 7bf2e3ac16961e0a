"""One good call of every public function, class and method, for the tests to spoil."""

import functools
from concurrent.futures import Executor, Future
from pathlib import Path

import gymnasium
import numpy as np
import torch

import env500
import env500.jax
from env500 import (
    BatchEnv,
    Deal,
    Game,
    OutcomeTable,
    Rules,
    Views,
    encodings,
    exact,
    records,
    search,
    training,
)
from env500.agents import PolicyAgent, by_seat, load, mix
from env500.arena import SequentialTest, compare, read_deals, round_robin
from env500.envs.gym import SeatEnv, SeatVectorEnv
from env500.render.replay import Replay
from env500.training import run_folder
from tests.helpers import make_deal, play, play_out
from tests.training.tiny import ONE_STAGE

TIMED = ONE_STAGE.replace("iterations = 1", "seconds = 1")
DEAL = make_deal()
ROLES = encodings.get("roles")
FEATURE = {"name": "seat", "width": 2, "meaning": "", "bits": len, "fill": None, "compute": None}
FEATURE |= {"rows": ["a"], "read": sum, "phase": "play", "low": 0, "high": 1}
OPTIONS = {"deal": DEAL, "scores": (10, -20)}
EPISODES = {"rules": {"slam": False}, "episode": "hand", "reward": "win", "illegal": "raise"}
EPISODES |= {"max_hands": 2, "outcomes": None, "scenario": None}
AIDS = {"encoding": "roles", "learn": "all", "fixed": "rules", "must_bid": True}
AIDS |= {"trick_reward": 20, "contracts": {"ten": 0.1}, "skip_forced": True, "relative_state": True}
SMALL = {"rules": "tiny", "cards": "rules"}
SEATS = {"partner": "rules", "opponents": "rules", "fixed": "rules", "learn": "all", "seat": 1}


class Accepted(Exception):
    """Stops a long job once its arguments have passed."""


def stop(*_):
    raise Accepted


class Here(Executor):
    """So that no number of workers starts a process."""

    def submit(self, function, *arguments):
        future = Future()
        future.set_result(function(*arguments))
        return future


POOL = {"time_limit": 5.0, "workers": 1, "executor": Here(), "progress": stop}
ARENA = {"deals": 2, "matches": None, "seed": 1, "first": 0, "rules": "basic", "max_hands": 2}
ARENA |= {"judge": None, "keep_hands": False, "scenario": "dealer=1", "regret": 0, **POOL}
ARENA |= {"cards": None}


def first_legal(view):
    return view.legal_actions()[0]


def discarding():
    return play(Game(seed=0, deal=DEAL), "6S PASS PASS PASS")


def late():
    """Two tricks from the end, where the solver has little to do."""
    game = discarding()
    while sum(game.tricks_won) < 8:
        game.play(first_legal(game))
    return game


def thrown_in():
    return play(Game(seed=0, max_hands=1), "PASS PASS PASS PASS")


def views():
    return Views([Game(seed=0).view(), late().view()])


@functools.cache
def table():
    return OutcomeTable.compute(2, workers=1)


@functools.cache
def result():
    return compare("rules", "cautious", deals=2, keep_hands=True, workers=1)


def started(env):
    env.reset(**({} if isinstance(env, training.SB3VecEnv) else {"seed": 0}))
    return env


def aec():
    return started(env500.env())


def batch():
    return started(BatchEnv(2))


def ended():
    games = started(BatchEnv(2, episode="hand"))
    for _ in range(4):
        games.step([0, 0])
    return games


def seat():
    return started(gymnasium.make("env500/FiveHundred-v0").unwrapped)


def seats():
    return started(gymnasium.make_vec("env500/FiveHundred-v0", 2))


def sb3():
    return started(training.SB3VecEnv(2, 0))


def uniform(observation, mask):
    return mask


def collector():
    return env500.Collector(2, 0, must_bid=True, contracts={"ten": 1})


@functools.cache
def rollout():
    return collector().collect(uniform)


def last_positions():
    return rollout().positions[-2:]


def written(name, write):
    write(name)
    return name


def record():
    return written("game.txt", functools.partial(records.save, thrown_in()))


def unstarted_run():
    if not Path("run").exists():
        with run_folder.new_run(Path("run"), run_folder.Launch(0, 1, 1), TIMED):
            pass
    return "run"


def study():
    return training.Study("mine", {seed: [{"rows": 1, "loss": seed}] for seed in (0, 1)})


def two_studies():
    return training.compare_studies(study(), study())


def study_folder():
    """Its runs seem to have measured something, but have not begun."""
    folder = Path("study")
    if not folder.exists():
        with run_folder.new_run(folder, run_folder.Launch(0, 1, 1, seeds=2), TIMED):
            (folder / "table.csv").touch()
        for seed, lines in study().runs.items():
            (folder / f"seed-{seed}").mkdir()
            run_folder.save_metrics(folder / f"seed-{seed}", lines)
    return "study"


def recipe():
    return written("timed.toml", lambda name: Path(name).write_text(TIMED))


# By the name under which `test_every_public_callable_is_covered` finds it; after a space, a
# variant. Each gives a callable, on a fresh object if it is a method, and good arguments.
CALLS = {
    "Deal": lambda: (Deal, {"hands": DEAL.hands, "kitty": " ".join(DEAL.kitty), "dealer": 3}),
    "Rules": lambda: (Rules, vars(Rules())),
    "Game": lambda: (Game, {"rules": "basic", "seed": 2**64 - 1, "max_hands": 2**31 - 1} | OPTIONS),
    "Game.play": lambda: (Game(seed=0).play, {"action": "7NT"}),
    "Game.view": lambda: (thrown_in().view, {"seat": 3}),
    "Views": lambda: (Views, {"views": [*views()]}),
    "Views.__getitem__": lambda: (views().__getitem__, {"rows": 1}),
    "Views.__getitem__ many": lambda: (views().__getitem__, {"rows": np.array([1, 0])}),
    "value": lambda: (exact.value, {"agent": "rules", "opponent": "random"} | SMALL),
    "best_response": lambda: (exact.best_response, {"agent": "rules", "seat": 1} | SMALL),
    "equilibrium": lambda: (exact.equilibrium, {"rules": "tiny", "iterations": 1}),
    "mixture": lambda: (exact.mixture, {"agents": ["rules", "random"], "weights": [1, 2]} | SMALL),
    "TabularAgent.strategy": lambda: (
        exact.mixture(["rules"]).strategy,
        {"views": Views([Game("tiny", seed=0).view()])},
    ),
    "decode_observation": lambda: (
        env500.decode_observation,
        {"observation": late().view().observation},
    ),
    "env": lambda: (env500.env, EPISODES | AIDS | {"render_mode": "ansi"}),
    "FiveHundredEnv.reset": lambda: (aec().reset, {"seed": 0, "options": OPTIONS}),
    "FiveHundredEnv.step": lambda: (aec().step, {"action": 0}),
    "FiveHundredEnv.observe": lambda: (aec().observe, {"agent": "player_3"}),
    "FiveHundredEnv.observation_space": lambda: (aec().observation_space, {"agent": "player_3"}),
    "FiveHundredEnv.action_space": lambda: (aec().action_space, {"agent": "player_3"}),
    "FiveHundredEnv.last": lambda: (aec().last, {"observe": True}),
    "FiveHundredEnv.agent_iter": lambda: (aec().agent_iter, {"max_iter": 2}),
    "BatchEnv": lambda: (
        BatchEnv,
        {"num_games": 2, "seed": 0, "threads": 1, "copy": False} | EPISODES | AIDS,
    ),
    "BatchEnv.reset": lambda: (
        batch().reset,
        {"seed": 0, "options": {name: [value] * 2 for name, value in OPTIONS.items()}},
    ),
    "BatchEnv.step": lambda: (batch().step, {"actions": np.array([0, 5])}),
    "BatchEnv.slots": lambda: (batch().slots, {"actions": np.array([0, 5])}),
    "BatchEnv.game": lambda: (batch().game, {"row": 1}),
    "BatchEnv.final_observation": lambda: (ended().final_observation, {"row": 1}),
    "SeatEnv": lambda: (SeatEnv, {"render_mode": "ansi"} | SEATS | EPISODES),
    "SeatEnv.reset": lambda: (seat().reset, {"seed": 0, "options": OPTIONS}),
    "SeatEnv.step": lambda: (seat().step, {"action": "PASS"}),
    "SeatVectorEnv": lambda: (
        SeatVectorEnv,
        {"num_envs": 2, "render_mode": "ansi", "learn": "all", "autoreset_mode": "NextStep"},
    ),
    "SeatVectorEnv.reset": lambda: (seats().reset, {"seed": 0, "options": OPTIONS}),
    "SeatVectorEnv.step": lambda: (seats().step, {"actions": np.array([0, 0])}),
    "OutcomeTable.compute": lambda: (
        OutcomeTable.compute,
        {"deals": 1, "player": "rules", "seed": 0, "rules": "basic"} | POOL,
    ),
    "OutcomeTable.deal": lambda: (table().deal, {"index": 1}),
    "OutcomeTable.save": lambda: (table().save, {"path": "table"}),
    "OutcomeTable.load": lambda: (OutcomeTable.load, {"path": written("table", table().save)}),
    "load": lambda: (load, {"agent": "bid=cautious,play=simulate:20+random"}),
    "mix": lambda: (mix, {"bid": "signals", "discard": ("rules", "random"), "play": first_legal}),
    "compare": lambda: (compare, {"a": "rules", "b": "random", "sequential": True} | ARENA),
    "round_robin": lambda: (
        round_robin,
        {"agents": ["rules", "random"], "deals": [DEAL], "workers": 1, "executor": Here()}
        | {"progress": stop},
    ),
    "read_deals": lambda: (read_deals, {"path": written("deals.csv", result().save_hands)}),
    "SequentialTest": lambda: (SequentialTest, {"margin": 2.0, "alpha": 0.05, "beta": 0.05}),
    "ArenaOutcome.save_hands": lambda: (result().save_hands, {"path": "hands.csv"}),
    "ArenaOutcome.save_report": lambda: (result().save_report, {"path": "report.html"}),
    "dumps": lambda: (records.dumps, {"game": thrown_in(), "names": ("A", "B", "C", "D")}),
    "loads": lambda: (records.loads, {"text": records.dumps(thrown_in())}),
    "save": lambda: (records.save, {"games": [thrown_in()], "path": "out", "names": [*"ABCD"]}),
    "load record": lambda: (records.load, {"path": record()}),
    "read": lambda: (records.read, {"path": record()}),
    "to_arrays": lambda: (
        records.to_arrays,
        {"games": [*play_out(late()).results, late()], "reward": "win", "episode": "hand"}
        | {"encoding": "roles"},
    ),
    "solve": lambda: (search.solve, {"game": late()}),
    "solve_many": lambda: (search.solve_many, {"games": [late()], "threads": 1}),
    "best_discard": lambda: (
        search.best_discard,
        {"game": play(discarding(), " ".join(DEAL.kitty[:2]))},
    ),
    "review": lambda: (search.review, {"hand": thrown_in().results[0]}),
    "sample_games": lambda: (
        search.sample_games,
        {"view": late().view(), "count": 1, "seed": 0, "model": None, "slip": 0.1},
    ),
    "sample_games modelled": lambda: (
        search.sample_games,
        {"view": Game(seed=0).view(), "count": 1, "model": "rules"},
    ),
    "position": lambda: (
        env500.position,
        {"hand": DEAL.hands[0], "seat": 0, "dealer": 3, "moves": "7S P P P", "scores": (0, 10)}
        | {"rules": "basic", "kitty": " ".join(DEAL.kitty), "open_hand": None},
    ),
    "advise": lambda: (
        env500.advise,
        {"view": Game(seed=0).view(), "model": "rules", "seed": 0, "samples": 32, "goal": "match"}
        | {"adviser": "rules"},
    ),
    "Scenario": lambda: (
        env500.Scenario,
        {"scores": (0, 10), "dealer": 3, "holds": {0: "HJ"}, "lengths": {1: {"S": (0, 2)}}}
        | {"calls": "6S"},
    ),
    "optimist": lambda: (env500.agents.optimist, {"tricks": 0.5, "misere": -1}),
    "bidding_weights": lambda: (env500.agents.bidding_weights, {"rules": "american"}),
    "reweighted": lambda: (env500.agents.reweighted, {"changes": {"joker": 0.1}}),
    "sweep": lambda: (
        env500.arena.sweep,
        {"bidder": env500.agents.optimist, "against": "rules", "grid": {"tricks": [0]}}
        | {
            "cards": None,
            "scenarios": [None],
            "rules": "basic",
            "deals": 2,
            "matches": None,
            "seed": 0,
        }
        | {"workers": 1, "executor": Here(), "progress": stop},
    ),
    "crossplay": lambda: (
        env500.arena.crossplay,
        {"agents": ["rules", "cautious"], "opponents": "rules", "deals": 2, "rules": "basic"}
        | {"workers": 1, "progress": stop},
    ),
    "meanings": lambda: (
        env500.arena.meanings,
        {"agent": "rules", "beside": None, "after": "6S", "seat": 1, "scores": (0, 10), "seed": 0}
        | {"opponents": None, "rules": "basic", "deals": 200, "time_limit": 5.0, "progress": stop},
    ),
    "departure": lambda: (
        env500.arena.departure,
        {"table": table(), "player": "rules", "bidder": "rules", "deals": 2, "time_limit": 5.0},
    ),
    "Result.needed": lambda: (compare("rules", "cautious", deals=20).needed, {"margin": 1.0}),
    "Holding.bid": lambda: (views().holding.bid, {"tricks": np.full((2, 5), 7.0), "jump": False}),
    "load warm": lambda: (load, {"agent": PolicyAgent(uniform), "temperature": 1.0}),
    "ladder": lambda: (
        env500.arena.ladder,
        {"agent": "rules", "rules": ["basic"], "deals": 2, "matches": 2, "time_limit": 5.0}
        | {"version": 2, "workers": 1, "progress": stop},
    ),
    "replay": lambda: (env500.replay, {"game": Game(seed=0), "agent": "rules"}),
    "Replay": lambda: (Replay, {"page": "<p>"}),
    "Replay.save": lambda: (Replay("<p>").save, {"path": "page.html"}),
    "train": lambda: (
        training.train,
        {"recipe": recipe(), "folder": None, "seed": 0, "minutes": 1.0, "device": "cpu"}
        | {"progress": None, "rules": "basic", "scale": None, "callback": None},
    ),
    "train scaled": lambda: (functools.partial(training.train, recipe()), {"scale": 2.0}),
    "train_seeds": lambda: (
        training.train_seeds,
        {"recipe": recipe(), "folder": None, "seeds": 2, "seed": 0, "scale": 2.0, "minutes": None}
        | {"rules": "basic", "device": "cpu", "progress": None, "callback": None},
    ),
    "resume_seeds": lambda: (
        training.resume_seeds,
        {"folder": study_folder(), "recipe": None, "device": "cpu", "progress": None}
        | {"callback": None},
    ),
    "Study": lambda: (training.Study, {"name": "mine", "runs": study().runs, "rules": "basic"}),
    "Study.load": lambda: (training.Study.load, {"folder": study_folder()}),
    "compare_studies": lambda: (training.compare_studies, {"a": study(), "b": study_folder()}),
    "Study.values": lambda: (study().values, {"metric": "loss"}),
    "Study.estimate": lambda: (study().estimate, {"metric": "loss"}),
    "Study.table": lambda: (study().table, {"metrics": ["loss"]}),
    "Study.plot": lambda: (study().plot, {"metrics": "loss"}),
    "Comparison.difference": lambda: (two_studies().difference, {"metric": "loss"}),
    "Comparison.table": lambda: (two_studies().table, {"metrics": ["loss"]}),
    "Comparison.plot": lambda: (two_studies().plot, {"metrics": "loss"}),
    "Budget": lambda: (training.Budget, {"steps": 10, "minutes": 1.0}),
    "Budget.spend": lambda: (training.Budget(10).spend, {"steps": 1}),
    "Budget.report": lambda: (training.Budget(10).report, {"status": "well"}),
    "resume": lambda: (
        training.resume,
        {"folder": unstarted_run(), "recipe": None, "device": "cpu", "progress": None}
        | {"callback": None},
    ),
    "exploit": lambda: (
        training.exploit,
        {"target": "rules", "folder": None, "minutes": 1.0, "start_from": "neural", "deals": 2}
        | {"seed": 0, "device": "cpu", "progress": None, "rules": "basic"}
        | {"iterations": None, "callback": None},
    ),
    "table_metrics": lambda: (
        training.table_metrics,
        {"agent": load("always_pass"), "deals": 2, "seed": 0, "rules": "basic"},
    ),
    "SB3VecEnv": lambda: (training.SB3VecEnv, {"num_envs": 2, "seed": 0, "learn": "all"}),
    "SB3VecEnv.set_lineups": lambda: (sb3().set_lineups, {"lineups": [{"opponents": "random"}]}),
    "Views.encode": lambda: (views().encode, {"encoding": "roles"}),
    "get": lambda: (encodings.get, {"encoding": "tokens"}),
    "Feature": lambda: (encodings.Feature, FEATURE),
    "Encoding": lambda: (
        encodings.Encoding,
        {"name": "spoilt", "features": [encodings.Feature(**FEATURE)], "actions": "roles"}
        | {"dtype": "float32"},
    ),
    "Encoding.span": lambda: (ROLES.span, {"phase": "play", "hidden": True}),
    "Encoding.decode": lambda: (ROLES.decode, {"observation": rollout().observation[0]}),
    "PolicyAgent": lambda: (
        PolicyAgent,
        {"policy": uniform, "encoding": "roles", "name": "mine", "temperature": 1.0},
    ),
    "PolicyAgent.strategy": lambda: (
        PolicyAgent(uniform, temperature=1).strategy,
        {"views": views()},
    ),
    "PolicyAgent.act": lambda: (PolicyAgent(uniform).act, {"views": views()}),
    "PolicyAgent.probabilities": lambda: (PolicyAgent(uniform).probabilities, {"views": views()}),
    "by_seat": lambda: (by_seat, dict.fromkeys(("first", "second", "third", "fourth"), "rules")),
    "Collector": lambda: (
        env500.Collector,
        {"num_games": 2, "seed": 0, "partner": "self", "opponents": ["self", "rules"], "gamma": 1.0}
        | {"gae_lambda": {"bidding": 1, "play": 0.5}, "encoding": "roles", "episode": "hand"}
        | {"skip_forced": True, "weights": [0.5, 2]},
    ),
    "Collector.reset": lambda: (collector().reset, {"seed": 0, "options": OPTIONS}),
    "Collector.collect": lambda: (collector().collect, {"policy": uniform, "steps": 2}),
    "Rollout.estimate": lambda: (
        rollout().estimate,
        {"value": rollout().value, "reward": rollout().reward, "gamma": 1.0, "gae_lambda": 0.5},
    ),
    "Positions.__getitem__": lambda: (last_positions().__getitem__, {"rows": np.array([1])}),
    "Positions.game": lambda: (last_positions().game, {"row": 1}),
    "Positions.hidden": lambda: (last_positions().hidden, {"encoding": "roles"}),
    "Positions.played_out": lambda: (last_positions().played_out, {"player": "rules"}),
    "Positions.finish": lambda: (
        last_positions().finish,
        {"slots": rollout().action[-2:], "player": "rules", "encoding": "roles", "threads": 1},
    ),
    "Positions.outcomes": lambda: (last_positions().outcomes, {"table": None}),
    "Positions.playouts": lambda: (
        last_positions().playouts,
        {
            "encoding": "roles",
            "player": "rules",
            "trick_bonus": 1,
            "solver_tricks": 2,
            "threads": 1,
        },
    ),
    "MatchOdds": lambda: (env500.MatchOdds, {"table": None, "rules": "basic"}),
    "MatchOdds.of": lambda: (
        env500.MatchOdds.of,
        {"hands": rollout().hands, "rules": "australian", "side": 0},
    ),
    "MatchOdds.gains": lambda: (env500.MatchOdds().gains, {"hands": rollout().hands}),
    "MatchOdds.likely_scores": lambda: (
        env500.MatchOdds.likely_scores,
        {"size": 2, "seed": 0, "rules": "american"},
    ),
    "export": lambda: (
        training.export,
        {"module": torch.nn.Linear(ROLES.size, 85), "path": "net.onnx", "encoding": "roles"}
        | {"rules": "basic", "temperature": 1.0},
    ),
    "make": lambda: (
        env500.jax.make,
        {"rules": "club", "episode": "match", "reward": "win", "max_hands": 2, "must_bid": True}
        | {"trick_reward": 20, "contracts": {"ten": 0.1}, "auto_reset": True},
    ),
    "load networks": lambda: (env500.jax.load, {"agent": "natural"}),
    "Networks.save": lambda: (
        env500.jax.load("natural").save,
        {"path": "net.safetensors", "rules": "basic"},
    ),
    "SB3VecEnv.seed": lambda: (sb3().seed, {"seed": 0}),
    "SB3VecEnv.set_options": lambda: (sb3().set_options, {"options": OPTIONS}),
    "SB3VecEnv.step_async": lambda: (sb3().step, {"actions": np.array([0, 0])}),
}

# Every kind of agent has its own methods.
KINDS = {"function": first_legal, "kernel": "rules", "parts": "always_pass", "network": "neural"}
KINDS |= {"first network": "neural-1", "drawing": "neural@1", "uniform": "random"}
for kind, agent in KINDS.items():
    made = functools.cache(functools.partial(load, agent))
    CALLS[f"Agent.act {kind}"] = lambda made=made: (made().act, {"views": views()})
    CALLS[f"Agent.choose {kind}"] = lambda made=made: (made().choose, {"view": late().view()})
    CALLS[f"Agent.strategy {kind}"] = lambda made=made: (made().strategy, {"views": views()})
    CALLS[f"Agent.probabilities {kind}"] = lambda made=made: (
        made().probabilities,
        {"views": views()},
    )
