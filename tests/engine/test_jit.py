"""The compiler and its cache, tried on tiny kernels in a package that holds nothing else."""

import shutil
import subprocess
import sys

import numba
import pytest

from env500.engine import compiler, jit, kernel_cache
from tests.helpers import variables_for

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
    for module in (compiler, jit, kernel_cache):
        shutil.copy(module.__file__, root / "engine")
    return root


def run(package, after_import="", **variables):
    """The kernel's answer in a new process, and what that process announced."""
    script = f"from env500.engine.caller import answer\n{after_import}\nprint(answer(1))"
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=package.parent,
        env=variables_for(package.parent, **variables),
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


@pytest.mark.soak
def test_process_that_outlives_an_upgrade_does_not_cache_the_old_code_as_new(package):
    upgrade = "with open('env500/engine/constants.py', 'w') as file: file.write('STEP = 2')"
    assert run(package, after_import=upgrade)[0] == 20
    assert run(package)[0] == 30


DAMAGE = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "machine code zeroed": lambda content: content[:200] + bytes(400) + content[600:],
    "text garbled": lambda content: content.replace(b"numba.core", b"numba.c\xffre"),
}


@pytest.mark.soak
def test_damaged_cache_is_compiled_again_and_mended(package):
    run(package)
    for name, damage in DAMAGE.items():
        for path in package.rglob("*.nbc"):
            path.write_bytes(damage(path.read_bytes()))
        answer, said = run(package)
        assert (answer, "compiling" in said) == (20, True), name
    assert run(package) == (20, "")


@pytest.mark.skipif(numba.__version__.startswith("0.61."), reason="it compiles them regardless")
def test_disabling_the_jit_is_named_as_the_cause(package):
    (package / "engine/constants.py").write_text("import numpy as np\nSTEP = np.arange(3)\n")
    callee = package / "engine/callee.py"
    callee.write_text(callee.read_text().replace("n + STEP", "STEP.sum()"))
    with pytest.raises(AssertionError, match=r"NUMBA_DISABLE_JIT is set.*unset it"):
        run(package, NUMBA_DISABLE_JIT="1")
