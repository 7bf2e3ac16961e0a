from env500 import OutcomeTable, Rules


def test_a_table_is_saved_and_replaced_only_by_force(cli, tmp_path):
    path = tmp_path / "table.safetensors"
    options = ["--deals", 30, "--seed", 2, "--player", "random", "--rules", "slam=false"]
    assert cli("tables", path, *options)[:2] == (0, f"Saved 30 deals to {path}\n")
    status, _, err = cli("tables", path, "--deals", 5)
    assert status == 1
    assert "pass --force" in err
    table = OutcomeTable.load(path)
    assert (table.player, table.rules) == ("random", Rules(slam=False))
    assert (table.tricks == OutcomeTable.compute(30, "random", seed=2).tricks).all()
    assert cli("tables", path, "--deals", 5, "--force")[0] == 0
    assert len(OutcomeTable.load(path)) == 5


def test_a_hanging_player_is_stopped_and_nothing_is_written(cli, tmp_path):
    script = tmp_path / "slow.py"
    script.write_text("import time\ndef choose(view):\n    while True: time.sleep(0.01)")
    status, _, err = cli("tables", tmp_path / "t", "--player", script, "--time-limit", 0.2)
    assert status == 1
    assert "slow.py failed on deal 0 of the table: no answer in 0.2 seconds" in err
    assert list(tmp_path.iterdir()) == [script]
