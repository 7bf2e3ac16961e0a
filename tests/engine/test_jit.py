"""The compiler on tiny kernels, and its cache in a package that holds nothing else."""

import gc
import shutil
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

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


def start(package, after_import="", **variables):
    script = f"from env500.engine.caller import answer\n{after_import}\nprint(answer(1))"
    return subprocess.Popen(
        [sys.executable, "-c", script],
        cwd=package.parent,
        env=variables_for(package.parent, **variables),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    """The kernel's answer, and what its process announced."""
    printed, said = process.communicate()
    assert process.returncode == 0, said
    return int(printed), said


def run(package, after_import="", **variables):
    return finish(start(package, after_import, **variables))


def uncached(function):
    return jit.variant(jit.kernel(function), "uncached", None)


def test_a_kernel_gets_machine_code_only_when_python_calls_it():
    double = uncached(lambda n: 2 * n)
    quadruple = uncached(lambda n: double(double(np.int8(n))))
    assert quadruple(3) == 12
    assert double.signatures == []
    assert double(5) == 10
    assert gc.isenabled()


def test_a_plain_numba_function_can_call_a_kernel():
    double = uncached(lambda n: 2 * n)
    assert numba.njit(lambda n: np.arange(double(n)).sum())(2) == 6


def test_a_part_can_print_raise_and_define_functions(capsys):
    def checked(n):
        def square():
            return n * n

        print(square())
        if n < 0:
            raise ValueError("negative")
        return n

    part = jit.fragment(checked, "checked")
    entry = uncached(lambda n: part(n) + 1)
    assert entry(3) == 4
    with pytest.raises(ValueError, match="negative"):
        entry(-2)
    assert capsys.readouterr().out == "9\n4\n"


def test_a_part_that_allocates_is_refused():
    part = jit.fragment(lambda numbers: (numbers + 1)[0], "allocating")
    with pytest.raises(TypingError, match="NRT"):
        uncached(lambda numbers: part(numbers))(np.arange(3))
    assert gc.isenabled()


def test_a_new_kernel_takes_its_parts_from_the_cache(package):
    run(package)
    caller = package / "engine/caller.py"
    caller.write_text(caller.read_text().replace("10 *", "30 *"))
    (part,) = package.rglob("callee.bump.*.nbc")
    saved = part.stat().st_ino  # saving it again would make a new file
    assert run(package)[0] == 60
    assert part.stat().st_ino == saved


@pytest.mark.soak
@pytest.mark.skipif(sys.platform == "win32", reason="it cannot lock a folder")
def test_of_processes_that_start_together_only_one_compiles(package):
    pair = [start(package, "print(flush=True); input()") for _ in range(2)]
    for process in pair:
        process.stdout.readline()
    for process in pair:
        print(file=process.stdin, flush=True)
    ends = [finish(process) for process in pair]
    assert sorted((answer, "compiling" in said) for answer, said in ends) == [
        (20, False),
        (20, True),
    ]


@pytest.mark.soak
def test_a_bad_index_in_a_part_is_caught_on_request(package):
    (package / "engine/constants.py").write_text("import numpy as np\nSTEP = np.arange(3)\n")
    callee = package / "engine/callee.py"
    callee.write_text(callee.read_text().replace("n + STEP", "STEP[:1][n]"))
    assert run(package)[0] == 10
    with pytest.raises(AssertionError, match="IndexError"):
        run(package, NUMBA_BOUNDSCHECK="1")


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
