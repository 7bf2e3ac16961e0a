"""Pin a release: have its own code write a new folder in `releases/`.

    git worktree add ../release TAG
    python -m tests.pinned.make_samples ../release

First add to the tables below whatever the release has added. Use the oldest Python that it admits.
"""

# ruff: noqa: E402 (the checkout must be on the path before env500 is imported)
import sys
from pathlib import Path

if __name__ != "__main__" or len(sys.argv) != 2:
    raise SystemExit(__doc__)
CHECKOUT = Path(sys.argv[1]).resolve()
sys.path[:0] = [str(CHECKOUT)]

import contextlib
import importlib
import inspect
import io
import itertools
import json
import os
import pickle
import pkgutil
import runpy
import shutil
import tempfile
import tomllib
from unittest import mock

import gymnasium
import numpy as np
import pyspiel
from sb3_contrib import MaskablePPO

import env500
import env500.envs.openspiel
import env500.training
from env500 import Game, Rules, agents
from tests.pinned import names, traces
from tests.pinned.samples import FOLDER, store

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
RELEASE = FOLDER / PROJECT["version"]

MODULES = ["env500", "env500.agents", "env500.arena", "env500.records", "env500.search"]
MODULES += ["env500.training", "env500.viewer", "env500.envs.openspiel"]
SHOWN_IN_DOCS = ["env500:__version__", "env500.envs.ismcts:Ismcts"]
SHOWN_IN_DOCS += ["env500.envs.gym:SeatEnv", "env500.envs.gym:SeatVectorEnv"]  # by their id
# A state comes from its game, and a policy's arguments are sb3-contrib's to change.
ARGUMENTS_NOT_OURS = ["env500.envs.openspiel:FiveHundredState", "env500.training:CardPolicy"]
PROTOCOLS = {"__len__", "__iter__", "__getitem__", "__enter__", "__exit__"}
PROTOCOLS |= {"_repr_svg_", "_repr_html_"}

BIDDERS = ["rules", "always_pass", "cautious", "aggressive", "point_count", "losing_tricks"]
BIDDERS += ["signals"]
NETWORKS = ["neural"]
SAMPLERS = ["simulate", "search", "champion", "ismcts"]
AGENTS = [*BIDDERS, *NETWORKS, "random", *SAMPLERS, *(f"{name}:2" for name in SAMPLERS)]
AGENTS += ["bid=cautious,discard=random,play=neural", "signals+bid=aggressive"]

HOUSE_RULES = {"misere_below_eights": True, "open_misere_any_time": True, "slam": False}
HOUSE_RULES |= {"expose_after_first_trick": True, "back_door": False, "must_bid_to_win": True}
HOUSE_RULES |= {"discard_tricks": 1}
OPTION_SETS = [
    "australian",
    "basic",
    HOUSE_RULES,
    {"misere_below_eights": True, "must_bid_to_win": True},
    {"open_misere_any_time": True, "back_door": False, "discard_tricks": 2},
    {"expose_after_first_trick": True, "slam": False, "discard_tricks": 3},
    {"misere": False, "must_bid_to_win": True},
]

# Logits differ between processors and BLAS libraries by about 1e-5.
CLEAR_LEAD = 2e-3
TABLE = "../../formats/outcomes.safetensors"

SEAT_SETTINGS = [
    {"partner": "aggressive"},
    {"opponents": "always_pass"},
    {"learn": "bidding"},
    {"learn": "play"},
    {"learn": "play", "fixed": "aggressive"},
    {"seat": 3},
    {"rules": "basic"},
    {"episode": "hand"},
    {"episode": "hand", "reward": "points"},
    {"illegal": "forfeit"},
    {"max_hands": 1},
    {"outcomes": TABLE},
]
ARENA_SETTINGS = [
    {},
    {"deals": 5, "seed": 3, "first": 2, "rules": "basic", "keep_hands": True},
    {"deals": "../../formats/deals.csv", "judge": "rules", "time_limit": 9.0},
    {"deals": None, "matches": 3, "max_hands": 2, "executor": None, "progress": None},
]
FIELD = ["rules", "cautious", "always_pass"]
ROUND_ROBINS = {
    "deals": [*FIELD, "--deals", "6", "--seed", "2", "--why"],
    "matches": [*FIELD, "--matches", "2", "--max-hands", "6", "--rules", "slam=false"],
}

BOT = '''"""A user's file as an agent. A pickle holds it."""


def choose(view):
    return view.legal_actions()[0]
'''
PROGRAM = '''"""A user's program as an agent. A pickle names it."""

import json
import sys

for line in sys.stdin:
    request = json.loads(line)
    print(json.dumps({"id": request["id"], "action": request["legal"][0]}), flush=True)
'''
# The rate starts at 0, so the first checkpoint's weights are the shipped ones and can be borrowed.
RECIPE = """version = 1
start_from = "neural"
critic_layers = [1]
pool = 1
measures = 2
measure_deals = 2

[[stage]]
method = "imitate"
learn = "bid"
iterations = 2
hands = 8
minibatches = 1
learning_rate = [0.0, 0.0005]
"""


def write_notes(topic, noted):
    """An entry to a line."""
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in noted.items())
    (RELEASE / f"{topic}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def command(*words):
    """What `env500 WORDS` prints."""
    printed = io.StringIO()
    with mock.patch("sys.argv", ["env500", *map(str, words)]), contextlib.redirect_stdout(printed):
        try:
            runpy.run_module("env500", run_name="__main__")
        except SystemExit as stop:
            if stop.code:
                raise
    return printed.getvalue()


def near_ties(chances):
    """The rows in which another processor might prefer another move."""
    second, best = np.sort(chances)[:, -2:].T
    return np.flatnonzero(second > best * np.exp(-CLEAR_LEAD)).tolist()


def pin_moves():
    noted = {}
    for name in BIDDERS + NETWORKS:
        size = {"games": 24, "turns": 200} if name in NETWORKS else {"games": 256, "turns": 300}
        noted[name] = [moves_of(name, size | {"rules": rules}) for rules in OPTION_SETS]
    write_notes("moves", noted)


def moves_of(name, run):
    agent, ties = agents.load(name), {}

    def choose(turn, views):
        actions = agent.act(views)
        if name in NETWORKS and (rows := near_ties(agent.probabilities(views))):
            ties[turn] = [[row, int(actions[row])] for row in rows]
        return actions

    return {"run": run, "digest": traces.self_play(choose, **run), "ties": ties}


def pin_sb3_model(scratch):
    """Its time runs out before the first update, since Adam's averages would treble the size."""
    command("train", "sb3", "--minutes", 1e-9, "--seed", 3, "--deals", 2, "--out", scratch / "sb3")
    path = shutil.copy(scratch / "sb3" / "model.zip", RELEASE)
    store(RELEASE, "model.zip", Path(path).read_bytes())
    agent, views = agents.load(path), traces.rules_views()
    chances = agent.probabilities(views)
    return {
        "moves": agent.act(views).tolist(),
        "ties": near_ties(chances),
        "moments": [round(moment, 6) for moment in traces.moments(chances).tolist()],
        "parameters": [name for name, _ in MaskablePPO.load(path).policy.named_parameters()],
    }


def pin_run(scratch):
    (scratch / "recipe.toml").write_text(RECIPE)
    folder = scratch / "run"

    def stop(*_):
        raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt):
        env500.training.train(scratch / "recipe.toml", folder, seed=4, progress=stop)
    files = sorted(path.name for path in folder.iterdir() if not path.name.startswith("events"))
    files.remove("curve.png")
    for name in files:
        store(RELEASE, f"run/{name}", (folder / name).read_bytes())
    return {"files": files, "start_from": "neural"}


def pin_round_robins(scratch):
    for name, words in ROUND_ROBINS.items():
        rows = scratch / f"{name}.parquet"
        printed = command("arena", *words, "--workers", 1, "--json", "--hands", rows)
        store(RELEASE, f"arena/{name}.json", printed.encode())
        store(RELEASE, f"arena/{name}.parquet", rows.read_bytes())
    write_notes("round_robins", ROUND_ROBINS)


def pin_settings():
    noted = {}
    for door in ("seat", "vector", "sb3"):
        runs = [{"settings": settings} for settings in [{}, *SEAT_SETTINGS]]
        runs = [run | {"begin": "seeded"} for run in runs]
        runs += [{"settings": {"seed": 5}, "begin": "reset"}]
        for run in runs:
            env = traces.make(door, **run["settings"])
            run["trace"] = traces.drive(env, door, 48, run["begin"])
        assert len({str(run["trace"]) for run in runs}) == len(runs), "a setting had no effect"
        noted[door] = {"runs": runs, "turns": 48, "truncated": traces.turns_until_truncated(door)}
    write_notes("seat_settings", noted)

    runs = [(["aggressive", "rules"], settings) for settings in ARENA_SETTINGS]
    runs += [(["always_pass", "always_pass"], {"matches": 1})]
    noted = {
        function: [[*run, traces.arena_trace(function, *run)] for run in runs]
        for function in ("compare", "round_robin")
    }
    write_notes("arena_settings", noted)


def in_mid_hand(door, moves, seeded=True, bare=False, **settings):
    """Makes, from a seed, an environment that has been played in."""

    def made(seed):
        env = traces.make(door, **settings)
        playing = traces.DOORS[door](env.unwrapped if bare else env)
        playing.reset(seed if seeded else None)
        traces.play(playing, range(1000, 1000 + moves))
        return playing.env

    turns = 300 if door in ("aec", "batch") else 48
    return made, {"kind": door, "turns": turns // 4 if "outcomes" in settings else turns}


def before_reset(door, **settings):
    how = {"kind": door, "turns": 160 if door in ("aec", "batch") else 40}
    how["begin"] = "reset" if "seed" in settings else "seeded"
    return lambda _: traces.make(door, episode="hand", **settings), how


def with_next_reset_set(_):
    env = traces.make("sb3", episode="hand")
    env.seed(5)
    env.set_options({"deal": Game(seed=2).deal, "scores": (120, -40)})
    return env


def open_misere():
    """Four cards into the second hand of a match between named players."""
    game, agent = Game(Rules(**HOUSE_RULES), 6, scores=(40, -90), max_hands=5), agents.load("rules")
    while not game.results:
        game.play(agent.choose(game.view()))
    for call in ("6H", "OPEN_MISERE", "PASS", "PASS", "PASS"):
        game.play(call)
    for _ in range(3 + 4):
        game.play(agent.choose(game.view()))
    return env500.records.loads(env500.records.dumps(game, ("Ann", "Zoë", "Bo", "Noor")))


def spiel_state(moves):
    game = pyspiel.load_game("python_five_hundred(dealer=1,slam=False)")
    state = game.new_initial_state()
    list(traces.play_spiel(state, range(moves)))
    return state


def things_to_pickle():
    """By name: a function of a seed that makes it, and the arguments for tracing it."""
    short = {"max_hands": 2, "rules": HOUSE_RULES, "reward": "points", "illegal": "forfeit"}
    hands = {"episode": "hand"}
    mixed = {"partner": "bid=signals,play=random", "opponents": "point_count+cautious"}
    networks = {"partner": "discard=neural,play=neural", "opponents": "neural"}
    own = {"partner": traces.lowest_legal, "opponents": (traces.Spendthrift(), "bot.py")}
    own |= {"fixed": "cmd:python program.py", "learn": "bidding"}
    samplers = {"partner": "search:1", "opponents": "champion:1+bid=simulate:1,play=ismcts:2"}
    sampling, how = in_mid_hand("seat", 0, **samplers, **hands)
    kept = {"deals": 2, "keep_hands": True, "workers": 1}
    others = {
        "game": ("game", open_misere),
        "view": ("value", lambda: open_misere().view()),
        "views": ("value", lambda: traces.rules_views()[::23]),
        "deal": ("value", lambda: open_misere().deal),
        "rules": ("value", lambda: Rules(**HOUSE_RULES)),
        "hand_result": ("value", lambda: open_misere().results[0]),
        "outcome_table": ("value", lambda: env500.OutcomeTable.load(TABLE)),
        "result": ("result", lambda: env500.arena.compare("always_pass", "signals", **kept)),
        "tournament": ("result", lambda: env500.arena.round_robin(FIELD[::2], **kept)),
        "agent": ("agent", lambda: agents.load("bid=signals,play=random+losing_tricks")),
        "openspiel_dealing": ("openspiel", lambda: spiel_state(17)),
        "openspiel_playing": ("openspiel", lambda: spiel_state(58)),
    }
    return {
        **{
            name: (lambda _, make=make: make(), {"kind": kind})
            for name, (kind, make) in others.items()
        },
        "aec": in_mid_hand("aec", 71, render_mode="ansi", **short),
        "aec_unseeded": in_mid_hand("aec", 21, seeded=False, **hands),
        "aec_outcomes": in_mid_hand("aec", 2, outcomes=TABLE, max_hands=3),
        "aec_before_reset": before_reset("aec"),
        "batch": in_mid_hand("batch", 71, **short),
        "batch_unseeded": in_mid_hand("batch", 71, seeded=False, **hands),
        "batch_no_copy": in_mid_hand("batch", 71, copy=False, threads=1, **hands),
        "batch_outcomes": in_mid_hand("batch", 9, outcomes=TABLE),
        "batch_before_reset": before_reset("batch"),
        "batch_seeded_before_reset": before_reset("batch", seed=8),
        "seat_wrapped": in_mid_hand("seat", 17, **hands),
        "seat_bare": in_mid_hand("seat", 17, bare=True, seat=1, **mixed, **short),
        "seat_unseeded": in_mid_hand("seat", 5, seeded=False, **hands),
        "seat_networks": in_mid_hand("seat", 5, **networks, **hands),
        "seat_own_agents": in_mid_hand("seat", 1, **own, **hands),
        "seat_samplers": (sampling, how | {"turns": 3, "samples": True}),
        "seat_before_reset": before_reset("seat"),
        "vector": in_mid_hand("vector", 17, learn="play", fixed="aggressive", **mixed, **short),
        "vector_outcomes": in_mid_hand("vector", 3, outcomes=TABLE, partner="losing_tricks"),
        "vector_networks": in_mid_hand("vector", 5, opponents="bid=neural", **hands),
        "vector_before_reset": before_reset("vector"),
        "sb3": in_mid_hand("sb3", 17, **mixed, **short),
        "sb3_networks": in_mid_hand("sb3", 5, partner="discard=model.zip", **hands),
        "sb3_before_reset": before_reset("sb3"),
        "sb3_seeded_before_reset": before_reset("sb3", seed=8),
        "sb3_next_reset_set": (with_next_reset_set, {"kind": "sb3", "turns": 40, "begin": "reset"}),
    }


@contextlib.contextmanager
def watching_for_ties():
    """Gives a list that fills if any network's choice is a close one."""
    ties = []

    def watched(act):
        def watching(agent, views):
            ties.extend(near_ties(agent.probabilities(views)))
            return act(agent, views)

        return watching

    with contextlib.ExitStack() as patches:
        for kind in {type(agents.load(name)) for name in [*NETWORKS, "model.zip"]}:
            patches.enter_context(mock.patch.object(kind, "act", watched(kind.act)))
        yield ties


class PathFinder(pickle.Unpickler):
    """Notes each of our names that a pickle holds."""

    paths = set()  # noqa: RUF012

    def find_class(self, module, name):
        if module.partition(".")[0] == "env500":
            self.paths.add(f"{module}:{name}")
        return super().find_class(module, name)


def pin_pickles():
    noted = {}
    for name, (made, how) in things_to_pickle().items():
        samples = how.pop("samples", False)
        for seed in itertools.count():
            how |= {"last_seed": seed + 100} if how["kind"] in traces.DOORS else {}
            thing = made(seed)
            pickled = pickle.dumps(thing, protocol=4)  # under 5, NumPy's versions differ
            with contextlib.nullcontext([]) if samples else watching_for_ties() as ties:
                trace = traces.trace_of(thing, **how)
            if samples or (not ties and trace.get("endings", 2) >= 2):
                break
            assert seed < 50, f"every run of {name} has a near tie, or too few endings"
        assert traces.trace_of(PathFinder(io.BytesIO(pickled)).load(), **how) == trace, name
        store(RELEASE, f"pickles/{name}.pickle", pickled)
        noted[name] = {"how": how, "trace": {} if samples else trace}
    write_notes("pickles", noted)


def members(kind, example):
    """Those that are ours: another library's come and go with its version."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("env500")]
    found = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
    found |= set(getattr(example, "__dict__", ()))
    noted = {}
    for name in sorted(name for name in found if name[0] != "_" or name in PROTOCOLS):
        member = getattr(kind, name, None)
        by_name = (inspect.isfunction(member) or inspect.ismethod(member)) and name[0] != "_"
        noted[name] = names.arguments(member) if by_name else None
    return noted


def pin_names():
    exports = {module: sorted(importlib.import_module(module).__all__) for module in MODULES}
    paths = [f"{module}:{name}" for module in MODULES for name in exports[module]] + SHOWN_IN_DOCS
    noted = {}
    for path in dict.fromkeys([*paths, *names.EXAMPLES]):
        example = names.EXAMPLES[path]() if path in names.EXAMPLES else None
        thing = pkgutil.resolve_name(path) if path in paths else type(example)
        entry = noted[path] = {}
        if inspect.isclass(thing):
            entry["members"] = members(thing, example)
            entry["bases"] = [
                *(
                    f"builtins:{b.__name__}"
                    for b in thing.__mro__[:-1]
                    if b.__module__ == "builtins"
                ),
                *(p for p in paths if pkgutil.resolve_name(p) in thing.__mro__[1:]),
            ]
        if callable(thing) and path in paths and path not in ARGUMENTS_NOT_OURS:
            with contextlib.suppress(ValueError):  # a plain exception has no signature
                entry["arguments"] = names.arguments(thing)
    write_notes("names", noted)
    write_notes("exports", exports)
    write_notes("commands", names.commands())


def pin_words():
    specs = [spec for spec in gymnasium.registry.values() if spec.namespace == "env500"]
    saved = PathFinder.paths | {"env500.training.sb3_policy:CardPolicy"}
    saved |= {point for spec in specs for point in (spec.entry_point, spec.vector_entry_point)}
    saved |= set(PROJECT["scripts"].values())
    return {
        "agents": AGENTS,
        "recipes": [*sorted(path.stem for path in CHECKOUT.glob("train/*.toml")), "sb3"],
        "environments": [spec.id for spec in specs],
        "extras": sorted(PROJECT["optional-dependencies"].keys() - {"bench", "dev"}),
        "saved paths": sorted(saved),
    }


assert Path(env500.__file__).is_relative_to(CHECKOUT), f"{CHECKOUT} holds no env500"
RELEASE.mkdir(parents=True)  # a release is pinned once
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(RELEASE):
    Path("bot.py").write_text(BOT)
    Path("program.py").write_text(PROGRAM)
    write_notes(
        "training", {"sb3": pin_sb3_model(Path(temporary)), "run": pin_run(Path(temporary))}
    )
    pin_round_robins(Path(temporary))
    pin_moves()
    pin_settings()
    pin_pickles()
    write_notes("words", pin_words())
    pin_names()
    Path("bot.py").unlink()
    Path("model.zip").unlink()
