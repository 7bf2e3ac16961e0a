"""The cache, tried on tiny kernels in a package that holds only a copy of `jit.py`."""

import os
import shutil
import subprocess
import sys

import pytest

from env500.engine import jit

SOURCES = {
    "__init__.py": "",
    "engine/__init__.py": "",
    "engine/constants.py": "STEP = 1\n",
    "engine/callee.py": (
        "from env500.engine.constants import STEP\n"
        "from env500.engine.jit import inline\n"
        "@inline\ndef bump(n):\n    return n + STEP\n"
    ),
    "engine/caller.py": (
        "from env500.engine.callee import bump\n"
        "from env500.engine.jit import kernel\n"
        "@kernel\ndef answer(n):\n    return 10 * bump(n)\n"
    ),
}


@pytest.fixture
def package(tmp_path):
    root = tmp_path / "env500"
    (root / "engine").mkdir(parents=True)
    for name, text in SOURCES.items():
        (root / name).write_text(text)
    shutil.copy(jit.__file__, root / "engine")
    return root


def run(package, **variables):
    """The kernel's answer in a new process, and what that process announced."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "ENV500_"))}
    done = subprocess.run(
        [sys.executable, "-B", "-c", "from env500.engine.caller import answer; print(answer(1))"],
        cwd=package.parent,
        env=inherited | {"PYTHONPATH": str(package.parent)} | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return int(done.stdout), done.stderr


def test_only_the_first_run_compiles_until_a_source_in_another_file_changes(package):
    answer, said = run(package)
    assert (answer, said.count("compiling")) == (20, 1)
    assert run(package) == (20, "")

    (package / "engine/constants.py").write_text("STEP = 2\n")
    assert run(package, ENV500_QUIET="1") == (30, "")

    callee = package / "engine/callee.py"
    callee.write_text(callee.read_text().replace("n + STEP", "n - STEP"))
    assert run(package)[0] == -10


def test_kernels_run_when_no_cache_can_be_written(package):
    blocked = package / "engine/__pycache__"
    blocked.touch()  # a file in the folder's place stops even the superuser
    answer, said = run(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert answer == 20
    assert "NUMBA_CACHE_DIR" in said
