import subprocess
import sys

from tests.helpers import ROOT


def test_small_soak_passes():
    sizes = ["--steps", "1600000", "--hands", "400", "--option-sets", "8", "--workers", "1"]
    done = subprocess.run(
        [sys.executable, "-m", "tests.soak", *sizes], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Passed, with bounds checking on" in done.stdout
