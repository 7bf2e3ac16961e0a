"""A program written against a release finds every name, argument and flag that it used.

Adding a name, or an argument with a default, fails nothing here.
"""

import importlib
import importlib.metadata
import pkgutil

import gymnasium
import pettingzoo
import pytest

from env500 import agents
from tests.pinned import names, traces
from tests.pinned.samples import RELEASES, cases, lost, notes

# Changed on purpose, by release and command. A person gets the agent that suits a person best.
NEW_DEFAULTS = {("0.1.0", "play"): dict.fromkeys(["--partner", "--adviser"], "value 'natural'")}


def words(topic):
    found = {word for release in RELEASES for word in notes(release, "words")[topic]}
    return pytest.mark.parametrize("word", sorted(found))


def skip_without_openspiel(name):
    if "openspiel" in name or name.startswith("ismcts"):
        pytest.importorskip("pyspiel")


@pytest.mark.parametrize(("release", "module", "exported"), cases("exports"))
def test_a_module_keeps_its_exports(release, module, exported):
    skip_without_openspiel(module)
    assert set(exported) - set(importlib.import_module(module).__all__) == set()


@pytest.mark.parametrize(("release", "path", "noted"), cases("names"))
def test_a_name_keeps_its_arguments_and_members(release, path, noted):
    skip_without_openspiel(path)
    example = names.EXAMPLES[path]() if path in names.EXAMPLES else None
    thing = pkgutil.resolve_name(path) if ":" in path else type(example)
    if "arguments" in noted:
        assert names.broken(noted["arguments"], names.arguments(thing)) == []
    for base in noted.get("bases", ()):
        assert issubclass(thing, pkgutil.resolve_name(base))
    for name, arguments in noted.get("members", {}).items():
        assert name in (names.declared(thing) if example is None else dir(example))
        if arguments is not None:
            assert names.broken(arguments, names.arguments(getattr(thing, name))) == [], name


@pytest.mark.parametrize(("release", "door", "noted"), cases("seat_settings"))
def test_a_one_seat_env_keeps_its_settings_and_their_defaults(release, door, noted, monkeypatch):
    """They pass through `**settings`, where only their effects show."""
    monkeypatch.chdir(release)
    for run in noted["runs"]:
        env = traces.make(door, **run["settings"])
        trace = traces.drive(env, door, noted["turns"], run["begin"])
        assert lost(run["trace"], trace) == [], run["settings"]
    assert traces.turns_until_truncated(door) == noted["truncated"]


@pytest.mark.parametrize(("release", "function", "runs"), cases("arena_settings"))
def test_the_arena_keeps_its_settings_and_their_defaults(release, function, runs, monkeypatch):
    monkeypatch.chdir(release)
    for players, settings, trace in runs:
        assert lost(trace, traces.arena_trace(function, players, settings)) == [], settings


@pytest.mark.parametrize(("release", "command", "flags"), cases("commands"))
def test_a_command_keeps_its_flags_and_their_defaults(release, command, flags):
    wanted = flags | NEW_DEFAULTS.get((release.name, command), {})
    assert names.broken(wanted, names.commands()[command]) == []


@words("saved paths")
def test_a_path_that_saved_files_name_leads_somewhere(word):
    skip_without_openspiel(word)
    assert callable(pkgutil.resolve_name(word))


@words("agents")
def test_an_agent_keeps_its_name(word):
    skip_without_openspiel(word)
    assert isinstance(agents.load(word), agents.Agent)


@words("recipes")
def test_a_recipe_keeps_its_name(word, cli, tmp_path):
    """A recipe that is found gets as far as the folder, which is refused for being in use."""
    (tmp_path / "notes.txt").touch()
    status, _, complaint = cli("train", word, "--out", tmp_path)
    assert status == 1
    assert str(tmp_path) in complaint


@words("environments")
def test_an_environment_keeps_its_id(word):
    assert gymnasium.make(word).spec.id == word
    assert gymnasium.make_vec(word, 2, "vector_entry_point").num_envs == 2
    assert isinstance(pettingzoo.make("aec", word), pettingzoo.AECEnv)


@words("extras")
def test_an_extra_keeps_its_name(word):
    assert word in importlib.metadata.metadata("env500").get_all("Provides-Extra")


def released(a, b=1, *, c=2): ...


@pytest.mark.parametrize(
    ("later", "suits"),
    [
        (lambda a, b=1, d=0, *, c=2, e=0: ..., True),
        (lambda a=0, b=1, c=2, **more: ..., True),
        (lambda a, b=1: ..., False),
        (lambda a, b=1, **more: ..., False),
        (lambda a, b=1, *, c=3: ..., False),
        (lambda a, b, *, c=2: ..., False),
        (lambda a, d=0, b=1, *, c=2: ..., False),
        (lambda a, *, b=1, c=2: ..., False),
        (lambda a, /, b=1, *, c=2: ..., False),
        (lambda z, b=1, *, c=2: ..., False),
        (lambda a, b=1, *, c=2, d: ..., False),
    ],
)
def test_only_a_change_that_could_break_a_call_counts(later, suits):
    assert (names.broken(names.arguments(released), names.arguments(later)) == []) == suits
