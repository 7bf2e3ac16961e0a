"""Pin a release: have its own code write a new folder in `releases/`.

    git worktree add ../release TAG
    python -m tests.pinned.make_samples ../release

First add to the tables below whatever the release has added. Use the oldest Python that it admits.
Files that take a person to make, such as a table's duplicate scores, go into its `files/` first.
"""

# ruff: noqa: E402 (the checkout must be on the path before env500 is imported)
import sys
from pathlib import Path

if __name__ != "__main__" or len(sys.argv) != 2:
    raise SystemExit(__doc__)
CHECKOUT = Path(sys.argv[1]).resolve()
sys.path[:0] = [str(CHECKOUT)]

import contextlib
import io
import itertools
import json
import os
import pickle
import re
import runpy
import shutil
import tempfile
import tomllib
from unittest import mock

import numpy as np
import pyspiel
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

import env500
import env500.openspiel.game
from env500 import Game, Rules, agents, arena, encodings, records, search, training
from tests.pinned import traces
from tests.pinned.samples import FOLDER, store, unpack

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
RELEASE = FOLDER / PROJECT["version"]

BIDDERS = ["rules", "always_pass", "cautious", "aggressive", "point_count", "losing_tricks"]
BIDDERS += ["signals", "conventions", "random"]
NETWORKS = ["neural", "natural"]
SAMPLERS = ["simulate:32", "search:2", "champion:4"]

HOUSE_RULES = {"misere_below_eights": True, "open_misere_any_time": True, "slam": False}
HOUSE_RULES |= {"expose_after_first_trick": True, "back_door": False, "must_bid_to_win": True}
HOUSE_RULES |= {"discard_tricks": 1}
LATER_RULES = {"chart": "original", "one_round": True, "misere_any_time": True}
LATER_RULES |= {"open_misere_value": 500, "defenders_cap": 250}
OPTION_SETS = ["australian", "basic", "club", "american", HOUSE_RULES | LATER_RULES]
SCENARIO = "scores=450,-300; dealer=3; holds 0=JOKER HJ; lengths 1=S4+; calls=6S"
HAND = "JOKER HJ HA H9 H7 SA S6 CK C5 D4"

# Logits differ between processors and BLAS libraries by about 1e-5.
CLEAR_LEAD = 2e-3
TABLE = "../../formats/outcomes.safetensors"


# Each is run with `--json`. Those of the arena also write their hands.
PRINTED = {
    "deals": "arena rules cautious signals --deals 6 --seed 2 --why --regret 1 --workers 1",
    "matches": "arena aggressive rules --matches 2 --max-hands 6 --rules club --workers 1",
    "three": "arena rules cautious --rules american --deals 4 --scenario dealer=1 --workers 1",
    "sequential": "arena rules always_pass --sequential --margin 40 --deals 40 --workers 1",
    "ladder": "ladder cautious --deals 8 --matches 2 --workers 1",
    "advice": f"advise {HAND} --moves 6S --samples 64 --beliefs",
    "advice_kitty": f"advise {HAND} --moves 7H,p,p,p --kitty S5,C6,D5 --samples 64",
    "advice_play": f"advise {HAND} --moves 7S,p,p,p,SJ,S5 --samples 64 --goal match",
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
NETWORK = """import torch

import env500


def network():
    roles = env500.encodings.get("roles")
    return torch.nn.Sequential(torch.nn.Linear(roles.size, 1), torch.nn.Linear(1, len(roles.slots)))
"""
TINY = """bidding_layers = [2]
play_layers = [2]
critic_layers = [1]
pool = 1
snapshot_every = 1
measures = 3
measure_deals = 2
"""
STAGE = "[[stage]]\niterations = 3\nhands = 8\nminibatches = 1\n"
RECIPES = {
    "imitate": f'version = 2\n{TINY}{STAGE}method = "imitate"\nlearn = "bidding"\n',
    "labels": f'version = 2\n{TINY}{STAGE}method = "labels"\nlearn = "play"\nbidder = "rules"\n',
    "ppo": f'version = 2\n{TINY}{STAGE}opponents = ["self", "pool"]\nmust_bid = true\n',
    "improve": f'version = 2\nrules = "american"\n{TINY}{STAGE}method = "improve"\n',
    "no_version": f'{TINY}{STAGE}learn = "bid"\nplay = "table"\nentropy = 0.1\n',
    "own_network": f'version = 2\nnetwork = "network.py:network"\n{TINY}{STAGE}must_bid = true\n',
}


def write_notes(topic, noted):
    """An entry to a line."""
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in noted.items())
    (RELEASE / f"{topic}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def command(*words, typed=""):
    """What `env500 WORDS` prints."""
    printed = io.StringIO()
    with (
        mock.patch("sys.argv", ["env500", *map(str, words)]),
        mock.patch("sys.stdin", io.StringIO(typed)),
        contextlib.redirect_stdout(printed),
    ):
        try:
            runpy.run_module("env500", run_name="__main__")
        except SystemExit as stop:
            if stop.code not in (None, 0, 130):
                raise
    return printed.getvalue()


def keep(path, folder):
    store(RELEASE, f"{folder}/{path.name}", path.read_bytes())


def near_ties(chances):
    """The rows in which another processor might prefer another move."""
    second, best = np.sort(chances)[:, -2:].T
    return np.flatnonzero(second > best * np.exp(-CLEAR_LEAD)).tolist()


def pin_moves():
    sizes = dict.fromkeys(BIDDERS, (64, 150)) | dict.fromkeys(NETWORKS, (24, 150))
    sizes |= dict.fromkeys(SAMPLERS, (2, 24))
    noted = {}
    for name, (games, turns) in sizes.items():
        option_sets = ["australian", "american"] if name in SAMPLERS else OPTION_SETS
        runs = [{"games": games, "turns": turns, "rules": rules} for rules in option_sets]
        runs = [run for run in runs if (name, run["rules"]) != ("signals", "american")]
        noted[name] = [moves_of(name, run) for run in runs]
    write_notes("moves", noted)


def moves_of(name, run):
    agent, ties = agents.load(name), {}

    def choose(turn, views):
        actions = agent.act(views)
        if name in NETWORKS and (rows := near_ties(agent.probabilities(views))):
            ties[turn] = [[row, int(actions[row])] for row in rows]
        return actions

    return {"run": run, "digest": traces.self_play(choose, **run), "ties": ties}


def mostly_zeros(weights, gain=1):
    """First weights with six live units in a layer, so that they and Adam's averages compress."""
    with torch.no_grad():
        weights.normal_(0, 0.2)
        weights[6:] *= len(weights) < 128
        weights[:, 6:] *= weights.shape[1] != 128


def pin_sb3(scratch):
    """The command is stopped between its two updates."""
    updates = iter([MaskablePPO.train, mock.Mock(side_effect=KeyboardInterrupt)])
    with (
        mock.patch("torch.nn.init.orthogonal_", mostly_zeros),
        mock.patch.object(MaskablePPO, "train", lambda model: next(updates)(model)),
    ):
        command("train", "sb3", "--steps", 2 * 16384, "--seed", 3, "--out", scratch / "sb3")
    shutil.copy(scratch / "sb3" / "model.zip", RELEASE)
    store(RELEASE, "model.zip", (RELEASE / "model.zip").read_bytes())
    keep_run(scratch / "sb3")

    small = {"n_steps": 4, "batch_size": 8, "seed": 1, "policy_kwargs": {"net_arch": [4]}}
    games = training.SB3VecEnv(2, 0, encoding="cards")
    MaskablePPO(training.CardPolicy, games, **small).learn(8).save(scratch / "card_policy.zip")
    keep(scratch / "card_policy.zip", "files")
    games = VecNormalize(training.SB3VecEnv(2, 0, encoding="roles"))
    MaskablePPO("MlpPolicy", games, **small).learn(8).save(scratch / "scaled.zip")
    games.save(scratch / "vecnormalize.pkl")
    keep(scratch / "scaled.zip", "files/scaled")
    keep(scratch / "vecnormalize.pkl", "files/scaled")


def keep_run(folder):
    for path in folder.iterdir():
        if path.name != "curve.png":
            keep(path, f"stopped/{folder.name}")


def pin_runs():
    """Each is stopped in mid-stage, and then finished to see how far it had to go."""

    def stop(done, _):
        if done > 0.5:
            raise KeyboardInterrupt

    Path("network.py").write_text(NETWORK)
    for name, recipe in RECIPES.items():
        Path("recipe.toml").write_text(recipe)
        with contextlib.suppress(KeyboardInterrupt):
            training.train("recipe.toml", name, seed=4, progress=stop)
        keep_run(Path(name))
    shutil.copy("network.py", RELEASE / "stopped")
    for path in sorted(CHECKOUT.glob("train/*.toml")):
        keep(path, "recipes")


def pin_files():
    command("play", "--seed", 2, "--save", "match.txt", "--rules", "club", typed="pass\nquit\n")
    records.save([open_misere(), later_rules()], "games.txt")
    command("tables", "outcomes_club.safetensors", "--deals", 4, "--rules", "club", "--workers", 1)
    for name in ("match.txt", "games.txt", "outcomes_club.safetensors"):
        keep(Path(name), "files")


def pin_printed():
    noted = {name: line.split() for name, line in PRINTED.items()}
    for name, words in noted.items():
        store(RELEASE, f"printed/{name}.json", command(*words, "--json").encode())
        for rows in [Path(f"{name}.csv"), Path(f"{name}.parquet")] if words[0] == "arena" else []:
            command(*words, "--hands", rows)
            keep(rows, "printed")
    write_notes("printed", noted)


def note_files(release, folders):
    """What each sample in these folders means, and how far each stopped run has to go."""
    found = sorted(path for folder in folders for path in (release / folder).rglob("*"))
    names = [path.relative_to(release).as_posix().removesuffix(".xz") for path in found]
    files, runs = {}, {}
    for name in names:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            folder, _, last = name.rpartition("/")
            if re.search(r"\.(txt|csv|onnx|zip|safetensors)$", name) and "checkpoint" not in name:
                files[name] = traces.file_trace(unpack(release, folder, Path(scratch)) / last)
            elif last == "run.json":
                Path("network.py").write_text(NETWORK)
                runs[folder] = traces.resumed(unpack(release, folder, Path(scratch)))
    return files, runs


def in_mid_hand(door, moves, seeded=True, bare=False, **settings):
    """Makes, from a seed, an environment that has been played in."""

    def made(seed):
        env = traces.make(door, **settings)
        playing = traces.DOORS[door](env.unwrapped if bare else env)
        playing.reset(seed if seeded else None)
        traces.play(playing, range(1000, 1000 + moves))
        return playing.env

    turns = 100 if door in ("aec", "batch") else 32
    return made, {"kind": door, "turns": turns // 2 if "outcomes" in settings else turns}


def before_reset(door, **settings):
    how = {"kind": door, "turns": 100 if door in ("aec", "batch") else 32}
    how["begin"] = "reset" if "seed" in settings else "seeded"
    return lambda _: traces.make(door, episode="hand", **settings), how


def with_next_reset_set(_):
    env = traces.make("sb3", "roles", episode="hand")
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
    return records.loads(records.dumps(game, ("Ann", "Zoë", "Bo", "Noor")))


def with_lineups(seed):
    env = traces.make("sb3", "roles", episode="hand", skip_forced=True)
    door = traces.Sb3Door(env)
    door.reset(seed)
    bidding = {"learn": "bidding", "partner": "cautious", "fixed": "aggressive"}
    env.set_lineups([bidding, {"learn": "play", "opponents": "signals"}, {}])
    traces.play(door, range(5))
    return env


def with_a_game_waiting(mode):
    def made(seed):
        door = traces.VectorDoor(
            traces.make("vector", "roles", episode="hand", autoreset_mode=mode)
        )
        door.reset(seed)
        for turn in itertools.takewhile(lambda _: not door.endings, itertools.count()):
            traces.play(door, [turn])
        return door.env

    return made, {"kind": "vector", "turns": 32}


def played(rules, moves):
    game, agent = Game(rules, 7, max_hands=3), agents.load("rules")
    for _ in range(moves):
        game.play(agent.choose(game.view()))
    return game


def later_rules():
    return played(LATER_RULES, 60)


def three_handed():
    return played("american", 50)


def collector(steps=7, **settings):
    made = env500.Collector(4, seed=1, **settings)
    if steps:
        made.collect(traces.linear_policy, steps=steps)
    return made


def rollout(**settings):
    return collector(0, must_bid=True, **settings).collect(traces.linear_policy)


def own_encoding(name, **feature):
    features = [encodings.Feature("own", feature.pop("size"), "a user's", **feature)]
    return encodings.Encoding(name, features, actions="roles", dtype="float32")


def spiel_state(moves, options="dealer=1,slam=False"):
    game = pyspiel.load_game(f"python_five_hundred({options})")
    state = game.new_initial_state()
    list(traces.play_spiel(state, range(moves)))
    return state


def renamed(agent):
    """An agent from a file is named by its path, and a sample must not hold a scratch folder's."""
    agent.name = Path(agent.name).name
    return agent


def values_to_pickle(files):
    """By name: the kind of trace, what makes it, and any arguments for the trace."""
    kept = {"deals": 2, "keep_hands": True, "workers": 1}
    view = env500.position(HAND, moves="6S 6H 7C")
    sweep = {"grid": {"tricks": [-0.8, 0.8]}, "rules": ["basic", "club"], "deals": 8, "workers": 1}
    score = {"size": 1, "compute": traces.own_score, "low": -64, "high": 64}
    regretted = arena.compare("always_pass", "signals", regret=2, **kept)
    roles = traces.rules_views()[::23].encode("roles")
    step = "observation action_mask seat rewards terminated truncated"
    named = {name: name for name in [*BIDDERS, *NETWORKS, "neural-1"]} | {
        "parts": "bid=signals,discard=random,play=cautious",
        "partners": "signals+bid=aggressive",
        "weights": "files/run/agent.safetensors",
        "onnx": "files/network.onnx",
        "sb3": "model.zip",
        "sb3_card_policy": files / "card_policy.zip",
        "sb3_scaled": files / "scaled" / "scaled.zip",
        "weights_version_1": "../../formats/weights.safetensors",
        "script": "bot.py",
        "program": "cmd:python program.py",
        "function": traces.lowest_legal,
        "subclass": traces.Spendthrift(),
        "optimist": agents.optimist(0.3),
        "mix": agents.mix(bid=traces.lowest_legal, play="random"),
        "by_seat": agents.by_seat("rules", "random", "cautious", "signals"),
        "policy": agents.PolicyAgent(traces.linear_policy, "roles"),
    }
    sampling = {name.partition(":")[0]: name for name in [*SAMPLERS, "ismcts:2"]}
    return {
        **{f"agent_{k}": ("agent", lambda v=v: renamed(agents.load(v))) for k, v in named.items()},
        **{
            f"agent_{key}": ("agent", lambda name=name: agents.load(name), {"every": 29})
            for key, name in sampling.items()
        },
        **{
            f"encoding_{name}": ("encoding", lambda name=name: encodings.get(name))
            for name in ("cards", "roles", "tokens", "neural-1")
        },
        "encoding_own": ("encoding", lambda: own_encoding("own", **score)),
        "encoding_kernel": (
            "encoding",
            lambda: own_encoding("kernel", size=43, bits=traces.own_cards),
        ),
        "encoded": ("fields", lambda: roles, {"names": "observation action_mask actions"}),
        "step": (
            "fields",
            lambda: env500.BatchEnv(2, 0, encoding="roles").reset(),
            {"names": step},
        ),
        "game": ("game", open_misere),
        "game_three": ("game", three_handed),
        "game_later_rules": ("game", later_rules),
        "view": ("value", lambda: open_misere().view()),
        "view_three": ("value", lambda: three_handed().view()),
        "view_typed": ("value", lambda: view),
        "views": ("value", lambda: traces.rules_views()[::23]),
        "tricks": ("data", lambda: open_misere().tricks),
        "deal": ("value", lambda: open_misere().deal),
        "deal_three": ("data", lambda: three_handed().deal),
        "rules": ("value", lambda: Rules(**HOUSE_RULES, **LATER_RULES)),
        "hand_result": ("value", lambda: open_misere().results[0]),
        "hand_result_three": ("value", lambda: three_handed().results[0]),
        "scenario": (
            "scenario",
            lambda: env500.Scenario(
                scores=(450, 300), holds={0: "JOKER", "kitty": "SA"}, lengths={1: "H5+"}, calls="6S"
            ),
        ),
        "outcome_table": ("value", lambda: env500.OutcomeTable.load(TABLE)),
        "outcome_table_three": (
            "value",
            lambda: env500.OutcomeTable.load("files/outcomes.safetensors"),
        ),
        "collector": ("collector", lambda: collector(opponents=["self", "rules"], gamma=0.9)),
        "collector_before_reset": ("collector", lambda: collector(0)),
        "collector_matches": (
            "collector",
            lambda: collector(
                episode="match",
                max_hands=3,
                partner="cautious",
                relative_state=True,
                gae_lambda={"bidding": 0.5, "play": 0.75},
            ),
        ),
        "collector_three": (
            "collector",
            lambda: collector(rules="american", learn="play", trick_reward=20),
        ),
        "rollout": ("rollout", rollout),
        "rollout_held_back": (
            "rollout",
            lambda: collector().collect(traces.linear_policy, steps=30),
        ),
        "hands": ("hands", lambda: rollout(rules="american").hands),
        "positions": ("positions", lambda: rollout().positions[::5]),
        "match_odds": ("odds", lambda: env500.MatchOdds.of(rollout().hands)),
        "advice": ("advice", lambda: env500.advise(view, seed=0, samples=64)),
        "samples": ("samples", lambda: search.sample_games(view, 8, seed=0, model="rules")),
        "beliefs": (
            "fields",
            lambda: search.sample_games(view, 8, seed=0).summary(),
            {"names": "places chances"},
        ),
        "verdicts": ("verdicts", lambda: search.review(later_rules().results[0])[-8:]),
        "solution": ("data", lambda: env500.solve(open_misere())),
        "replay": ("replay", lambda: env500.replay(played("australian", 2), agent="rules")),
        "result": ("result", lambda: regretted),
        "result_judged": (
            "result",
            lambda: arena.compare("cautious", "rules", judge="rules", scenario=SCENARIO, **kept),
        ),
        "result_matches_three": (
            "result",
            lambda: arena.compare(
                "cautious",
                "rules",
                matches=1,
                max_hands=3,
                rules="american",
                keep_hands=True,
                workers=1,
            ),
        ),
        "result_sequential": (
            "dict",
            lambda: arena.compare("rules", "random", sequential=True, workers=1),
        ),
        "sequential_test": (
            "fields",
            lambda: arena.SequentialTest(3, 0.1, 0.2),
            {"names": "margin alpha beta"},
        ),
        "tournament": (
            "result",
            lambda: arena.round_robin(["rules", "cautious", "signals"], **kept),
        ),
        "regret": ("regret", lambda: regretted.profiles[0].regret),
        "ladder": (
            "dict",
            lambda: arena.ladder("rules", "american", deals=4, matches=2, workers=1),
        ),
        "sweep": ("sweep", lambda: arena.sweep(agents.optimist, **sweep)),
        "exploit": (
            "exploit",
            lambda: training.Exploit(regretted, regretted, 2.0, Path("agent.safetensors")),
        ),
        "openspiel_dealing": ("openspiel", lambda: spiel_state(17)),
        "openspiel_playing": ("openspiel", lambda: spiel_state(58)),
    }


def environments_to_pickle():
    """By name: a function of a seed that makes it, and the arguments for tracing it."""
    roles = {"encoding": "roles", "episode": "hand"}
    short = {"max_hands": 1, "rules": HOUSE_RULES, "reward": "points", "illegal": "forfeit"}
    aids = roles | {"must_bid": True, "trick_reward": 20, "skip_forced": True}
    aids |= {"relative_state": True, "contracts": {"misere": 0.2, "no_trump": 0.2}}
    variants = {
        "cards": short,
        "roles": {"encoding": "roles", "max_hands": 2, "rules": LATER_RULES},
        "tokens": roles | {"encoding": "tokens"},
        "three": roles | {"rules": "american"},
        "aids": aids,
        "bidding": {"encoding": "roles", "learn": "bidding", "fixed": "cautious", "max_hands": 3},
        "play": roles | {"learn": "play", "fixed": "aggressive"},
        "scenario": roles | {"scenario": SCENARIO},
        "outcomes": roles | {"outcomes": TABLE},
    }
    own = {"partner": traces.lowest_legal, "opponents": (traces.Spendthrift(), "bot.py")}
    own |= {"fixed": "cmd:python program.py", "learn": "bidding"}
    mixed = {"partner": "bid=signals,play=random", "opponents": "point_count+cautious", "seat": 1}
    things = {}
    for door in traces.DOORS:
        few = ("cards", "three", "aids", "play") if door in ("vector", "sb3") else variants
        things |= {f"{door}_{name}": in_mid_hand(door, 13, **variants[name]) for name in few}
        things[f"{door}_before_reset"] = before_reset(door, encoding="roles")
        things[f"{door}_unseeded"] = in_mid_hand(door, 13, seeded=False, **roles)
    return things | {
        "aec_rendered": in_mid_hand("aec", 71, render_mode="ansi", max_hands=1),
        "aec_cards_before_reset": before_reset("aec"),
        "batch_no_copy": in_mid_hand("batch", 71, copy=False, threads=1, **roles),
        "batch_seeded_before_reset": before_reset("batch", seed=8),
        "seat_bare": in_mid_hand("seat", 5, bare=True, **mixed, **roles),
        "seat_networks": in_mid_hand("seat", 5, opponents="bid=neural", **roles),
        "seat_own_agents": in_mid_hand("seat", 1, **own, **roles),
        "vector_mixed": in_mid_hand("vector", 17, **mixed, **roles),
        "vector_next_step": with_a_game_waiting("NextStep"),
        "vector_disabled": with_a_game_waiting("Disabled"),
        "sb3_lineups": (with_lineups, {"kind": "sb3", "turns": 32}),
        "sb3_seeded_before_reset": before_reset("sb3", seed=8),
        "sb3_next_reset_set": (with_next_reset_set, {"kind": "sb3", "turns": 32, "begin": "reset"}),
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
        for kind in {type(agents.load(name)) for name in NETWORKS}:
            patches.enter_context(mock.patch.object(kind, "act", watched(kind.act)))
        yield ties


def pin_pickles(scratch):
    noted = {}

    def pin(name, pickled, how, trace):
        assert traces.trace_of(pickle.loads(pickled), **how) == trace, name
        store(RELEASE, f"pickles/{name}.pickle", pickled)
        noted[name] = {"how": how, "trace": trace}

    for name, (kind, make, *more) in values_to_pickle(unpack(RELEASE, "files", scratch)).items():
        thing, how = make(), {"kind": kind} | dict(*more)
        pickled = pickle.dumps(thing, protocol=4)  # under 5, NumPy's versions differ
        pin(name, pickled, how, traces.trace_of(thing, **how))
    for name, (made, how) in environments_to_pickle().items():
        for seed in itertools.count():
            thing, how["last_seed"] = made(seed), seed + 100
            pickled = pickle.dumps(thing, protocol=4)
            with watching_for_ties() as ties:
                trace = traces.trace_of(thing, **how)
            if not ties and trace["endings"] >= 2:
                break
            assert seed < 50, f"every run of {name} has a near tie, or too few endings"
        pin(name, pickled, how, trace)
    write_notes("pickles", noted)


def pin_manual():
    """The Python examples of each page, and the commands of them all."""
    (RELEASE / "manual").mkdir()
    commands = []
    for page in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]:
        text = page.read_text("utf-8")
        if examples := re.findall(r"```python\n.*?```\n", text, re.DOTALL):
            (RELEASE / "manual" / f"{page.stem}.txt").write_text("\n".join(examples), "utf-8")
        commands += re.findall(
            r"^((?:env500|python train/).*?)(?: +#.*)?$",
            "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)),
            re.MULTILINE,
        )
        commands += re.findall(r"`(env500 [a-z]+ [^`]* [^`]+)`", text)
    lines = "".join(" ".join(line.split()) + "\n" for line in dict.fromkeys(commands))
    (RELEASE / "commands.txt").write_text(lines, "utf-8")


assert Path(env500.__file__).is_relative_to(CHECKOUT), f"{CHECKOUT} holds no env500"
assert not (RELEASE / "pickles.json").exists(), "a release is pinned once"
RELEASE.mkdir(exist_ok=True)
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(temporary):
    pin_sb3(Path(temporary))
    pin_runs()
    pin_files()
    pin_printed()
    pin_moves()
    pin_manual()
    for topic, noted in zip(
        ("files", "runs"), note_files(RELEASE, ["files", "stopped"]), strict=True
    ):
        write_notes(topic, noted)
with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(RELEASE):
    Path("bot.py").write_text(BOT)
    Path("program.py").write_text(PROGRAM)
    pin_pickles(Path(temporary))
    Path("bot.py").unlink()
    Path("model.zip").unlink()
