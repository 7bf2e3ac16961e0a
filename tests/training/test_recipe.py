import re
from pathlib import Path

import pytest

from env500.training import train
from env500.training.recipe import parse_recipe, recipe_text, starting_point
from env500.training.settings import OwnStage, Recipe, chosen

STAGE = "[[stage]]\niterations = 1\n"
BAD = {
    f"mesures = 2\n{STAGE}": "unknown key 'mesures' (did you mean 'measures'?)",
    f"{STAGE}{STAGE}ent_cof = 1": "stage 2: unknown key 'ent_cof' (did you mean 'ent_coef'?)",
    f"hands = 64\n{STAGE}": "hands belongs under a [[stage]]",
    f"{STAGE}seed = 1": "put it above the first [[stage]]",
    f'{STAGE}hands = "lots"': "hands cannot be 'lots': Expected `int`",
    f"{STAGE}hands = 64.5": "hands cannot be 64.5: Expected `int`",
    f"{STAGE}epochs = true": "epochs cannot be True: Expected `int`",
    f"{STAGE}hints = 2": "hints cannot be 2: Expected `bool`",
    f'{STAGE}opponents = "rules"': "opponents cannot be 'rules': Expected `array`",
    f"{STAGE}entropy = [1, 0.5, 0]": "ent_coef cannot be [1, 0.5, 0]: Expected `array` of length 2",
    f"{STAGE}hands = 0": "hands cannot be 0: Expected `int` >= 8",
    f"{STAGE}learning_rate = [1e-3, -1]": "cannot be [0.001, -1]: Expected `float` >= 0",
    f"{STAGE}gae_lambda = nan": "gae_lambda cannot be nan: Expected `float` >= 0",
    f"{STAGE}clip_range = {10**400}": "clip_range cannot be a huge number",
    f"seed = {2**64}\n{STAGE}": "Expected `int` <= 4294967295",
    f"rules = 1979-05-27\n{STAGE}": "Expected `str`, got `date",
    f"{STAGE}learn = ['bid']": "learn cannot be ['bid']: choose from",
    f"{STAGE}partners = {['self'] * 65}": "Expected `array` of length <= 64",
    f"play_layers = [64, 0]\n{STAGE}": "play_layers cannot be [64, 0]: Expected `int` >= 1",
    f'{STAGE}method = "PP0"': "did you mean 'ppo'?",
    f"{STAGE}seconds = 5": "either iterations or seconds",
    "[[stage]]": "either iterations or seconds",
    f'{STAGE}method = "labels"': 'needs learn = "play"',
    f'{STAGE}play = "table"': 'needs learn = "bidding"',
    f"{STAGE}opponent_weights = [1, 2]": "needs a number for each of the 1 opponents, not 2",
    f"{STAGE}partner_weights = [1]": "needs a number for each of the 0 partners, not 1",
    f"{STAGE}opponent_weights = [0]": "the weights of opponents and partners add up to 0",
    f"{STAGE}opponent_weights = [-1]": "opponent_weights cannot be [-1]: Expected `float` >= 0",
    f"{STAGE}magnet_rate = 0.1": "magnet_rate has no effect until to_magnet is above 0",
    f"{STAGE}temperature = 1": "or for the agent's own, put it above the first [[stage]]",
    f"temperature = nan\n{STAGE}": "temperature cannot be nan",
    f"scale = 0\n{STAGE}": "scale cannot be 0",
    f"{STAGE}opponents = []": "opponents must name at least one",
    f'{STAGE}opponents = ["rulez"]': "did you mean 'rules'?",
    f'{STAGE}partners = ["slef"]': 'partners takes "self", "pool" and agents',
    f'rules = "austrlian"\n{STAGE}': "did you mean 'australian'?",
    f'start_from = "gone.safetensors"\n{STAGE}': "weights file: there is no file gone.safetensors",
    f'start_from = "bad.toml"\n{STAGE}': "weights file: bad.toml is cut short",
    f"{STAGE}trace = 1\ngae_lambda = 1": "trace and gae_lambda are two names for one setting",
    f"{STAGE}contracts = {{misery = 0.1}}": "stage 1: unknown kind of contract 'misery'",
    f'{STAGE}method = "imitate"\nteacher = "rulez"': "teacher takes",
    f'{STAGE}method = "imitate"\nrecords = ["gone.txt"]': "records takes files of games",
    f'network = "mlp"\n{STAGE}': "network is an object in a dict, or FILE.py:NAME",
    f'encoding = "roles"\nstart_from = "neural-1"\n{STAGE}': "start_from is for neural-1",
    f"version = 3\nnovelty = 1\n{STAGE}": "upgrade env500",
    f"{STAGE}solver_tricks = 4": 'solver_tricks has no effect with method = "ppo": remove it',
    f"{STAGE}play = 'tabel'": "did you mean 'table'?",
    "": "at least one [[stage]]",
    "[stage]\niterations = 1": "under the heading [[stage]]",
    STAGE * 65: "up to 64 stages",
    f"{STAGE}method = ppo": "not valid TOML: Invalid value (at line 3",
    f"{STAGE}hands =\N{ZERO WIDTH SPACE}64": r"'hands =\u200b64'",
}


@pytest.mark.parametrize(("text", "message"), BAD.items(), ids=BAD.values())
def test_a_bad_recipe_is_refused_before_a_folder_is_made(text, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bad.toml").write_text(text, "utf-8")
    with pytest.raises(ValueError, match=f"^bad.toml: .*{re.escape(message)}"):
        train("bad.toml")
    assert [path.name for path in tmp_path.iterdir()] == ["bad.toml"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["quick", "neural", "natural", "neural-1", "plain"])
def test_the_shipped_recipes_parse(name):
    assert parse_recipe(recipe_text(name)).stage


def test_an_unknown_recipe_gets_the_nearest_name(tmp_path):
    with pytest.raises(FileNotFoundError, match="did you mean 'quick'"):
        recipe_text("quik")
    with pytest.raises(IsADirectoryError, match="resume it"):
        recipe_text(tmp_path)


def test_one_number_is_a_constant_schedule():
    (stage,) = parse_recipe(f"{STAGE}ent_coef = 1\nlearning_rate = [0.5, 0]").stage
    assert (stage.ent_coef, stage.learning_rate) == ((1.0, 1.0), (0.5, 0.0))


def test_a_whole_number_and_its_decimal_are_one_setting_to_a_checkpoint():
    whole, decimal = (f"{STAGE}clip = {one}\nentropy = [{one}, 0]" for one in ("1", "1.0"))
    assert repr(parse_recipe(whole)) == repr(parse_recipe(decimal))


def test_rules_may_be_given_as_options():
    assert parse_recipe(f'rules = "slam=no"\n{STAGE}').rules == "slam=no"
    with pytest.raises(ValueError, match=r"^the recipe: .*slam.*maybe"):
        parse_recipe(f'rules = "slam=maybe"\n{STAGE}')


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_recipe_saved_on_windows_reads_the_same(encoding, tmp_path):
    (tmp_path / "r.toml").write_text(f"# misère\n{STAGE}", encoding, newline="\r\n")
    assert parse_recipe(recipe_text(tmp_path / "r.toml")) == parse_recipe(STAGE)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: f"```toml\n{text}```\n",
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
        lambda text: text.replace("ppo", "PPO"),
        lambda text: re.sub(r"[\d.]+", r'"\g<0>"', text),
    ],
    ids=["a fence", "old line ends", "hard spaces", "capitals", "quoted numbers"],
)
def test_a_recipe_as_people_paste_or_type_it_reads_the_same(change):
    text = f'{STAGE}method = "ppo" # it\'s the default\nentropy = [0.5, 0]\nclip = 0.3\n'
    assert repr(parse_recipe(change(text))) == repr(parse_recipe(text))


def test_a_hard_space_in_a_files_name_is_kept():
    with pytest.raises(ValueError, match=r"no file my\xa0agent"):
        parse_recipe(f'start_from =\xa0"my\xa0agent.safetensors"\n{STAGE}')


def test_the_first_spellings_mean_the_same():
    first = "learn = 'bid'\nplay = 'table'\nentropy = 0.3\ntrace = 0.5\nclip = 0.1"
    now = "learn = 'bidding'\noutcome_tables = true\nent_coef = 0.3\n"
    now += "gae_lambda = 0.5\nclip_range = 0.1"
    assert parse_recipe(STAGE + first) == parse_recipe(STAGE + now) != parse_recipe(STAGE)


@pytest.mark.parametrize(("top", "begun"), [("version = 1", False), ("version = 2", True)])
def test_an_old_recipe_may_keep_a_key_that_its_method_ignores(top, begun):
    with pytest.warns(UserWarning, match='stage 1: soft has no effect with method = "ppo"'):
        (stage,) = parse_recipe(f"{top}\n{STAGE}soft = true", begun=begun).stage
    assert chosen(stage) == {"iterations": 1, "soft": True}


def test_a_method_of_ones_own_has_the_keys_of_every_method():
    (stage,) = parse_recipe(f"{STAGE}method = 'my.py:Mine'\nsoft = true\ncandidates = 9").stage
    assert (stage.soft, stage.candidates, stage.clip_range) == (True, 9, 0.2)


@pytest.mark.parametrize("start", ["", "start_from = 'neural'"])
@pytest.mark.parametrize(
    ("top", "begun", "encoding"),
    [("", False, "roles"), ("", True, "neural-1"), ("version = 1", False, "neural-1")],
)
def test_no_version_means_the_current_one_except_in_a_run_folder(start, top, begun, encoding):
    assert starting_point(parse_recipe(f"{top}\n{start}\n{STAGE}", begun=begun))[0] == encoding


def test_the_manual_lists_every_key_with_its_default():
    manual = (Path(__file__).parents[2] / "docs" / "training.md").read_text()
    parts = manual.split("Every stage takes")
    for_run, for_stage = (dict(re.findall(r"^\| `(\w+)` \| `(.*?)` \|", p, re.M)) for p in parts)
    for_stage |= {"method": "'my.py:Mine'", "iterations": "1"}
    top, stage = (
        "".join(f"{key} = {listed[key]}\n" for key in kind.__struct_fields__ if key != "stage")
        for kind, listed in ((Recipe, for_run), (OwnStage, for_stage))
    )
    assert parse_recipe(f"{top}[[stage]]\n{stage}") == parse_recipe(f"{STAGE}method = 'my.py:Mine'")


def test_a_stage_may_take_the_keys_of_the_one_before():
    first = '[[stage]]\nmethod = "improve"\ncandidates = 7\nhands = 99\niterations = 5\n'
    _, second = parse_recipe(f"{first}[[stage]]\nas_before = true\nhands = 50\nseconds = 1").stage
    assert (second.method, second.candidates, second.hands) == ("improve", 7, 50)
    assert (second.iterations, second.seconds) == (0, 1)
    with pytest.raises(ValueError, match="stage 1: as_before needs a stage before it"):
        parse_recipe(f"{first}as_before = true")
