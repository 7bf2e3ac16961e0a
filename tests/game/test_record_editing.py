import random
import re

import pytest

from env500 import Game, records
from env500.game.records import TypedRecord
from tests.helpers import random_rules, steered_moves

NAMES = ("Zoë", "b", "c", "d")


@pytest.mark.parametrize("every", [23, pytest.param(2, marks=pytest.mark.soak)])
@pytest.mark.parametrize("seed", range(4))
def test_a_record_cut_at_any_move_is_extended_to_any_later_one(seed, every, tmp_path):
    rng, path = random.Random(seed), tmp_path / "typed.txt"
    game = Game(random_rules(rng), seed, max_hands=3)
    positions = [*(game.copy() for _ in steered_moves(game, seed)), game]
    encoding = ("utf-8", "utf-8-sig", "utf-16", "cp1252")[seed % 4]
    for start in range(seed % 3, len(positions) - 1, every):
        text = re.sub(r"\bH([4-9])", r"\1 of hearts", records.dumps(positions[start]))
        text = text.replace("\n", " # née\n") + "# the end"
        path.write_text(text, encoding, newline=("\n", "\r\n", "\r")[seed % 3])
        later = rng.choice(positions[start:][: rng.choice([3, 1000])])
        path.write_bytes(TypedRecord.load(path).extended(later, NAMES))
        assert records.dumps(records.load(path)) == records.dumps(later, NAMES)
        assert path.read_text(encoding).count("# née") == text.count("# née")
        assert path.read_text(encoding).endswith("# the end")


def test_bytes_in_no_known_encoding_and_blank_trick_lines_survive(tmp_path):
    game, path = Game(seed=0), tmp_path / "typed.txt"
    for call in ("7H", "PASS", "PASS", "PASS"):
        game.play(call)
    for _ in range(4):
        game.play(game.legal_actions()[0])
    ending = b"Trick 2:\n# \x8f \xe2\x99\xa0\n"
    path.write_bytes(records.dumps(game).encode().replace(b"End", ending + b"End"))
    for _ in range(5):
        game.play(game.legal_actions()[0])
    path.write_bytes(TypedRecord.load(path).extended(game, NAMES))
    assert ending in path.read_bytes()
    assert records.load(path).history == game.history
