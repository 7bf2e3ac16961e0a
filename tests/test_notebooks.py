"""The notebooks run, and are saved as a reader should find them."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
MOST_BYTES = 256 * 1024
PICTURES = {"image/png", "image/svg+xml"}
ABSOLUTE_PATH = re.compile(r"""(?:^|[\s"'(=`])(?:/[\w.-]+/|[A-Z]:\\)\S*""")
FIRST_OR_SOAKED = [
    NOTEBOOKS[0],
    *(pytest.param(path, marks=pytest.mark.soak) for path in NOTEBOOKS[1:]),
]


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def outputs(notebook):
    return [output for cell in code_cells(notebook) for output in cell.outputs]


def complaints(notebook):
    return [o for o in outputs(notebook) if o.output_type == "error" or o.get("name") == "stderr"]


def pictures(notebook):
    return sum(bool(PICTURES & set(output.get("data", ()))) for output in outputs(notebook))


@pytest.mark.parametrize("path", FIRST_OR_SOAKED, ids=lambda path: path.stem)
def test_a_notebook_runs_at_reduced_size(path, tmp_path, monkeypatch):
    monkeypatch.setenv("ENV500_NOTEBOOK_SCALE", "0.02")
    monkeypatch.setenv("ENV500_QUIET", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}})
    # With no kernelspec to find, "python3" is ipykernel's own, on the interpreter running this.
    client.km = client.create_kernel_manager()
    client.km.kernel_spec_manager.kernel_dirs = []
    client.execute()
    # On so few deals, a sweep may well be won at the edge of its grid, and rightly says so.
    assert all("edge of the grid" in output.get("text", "") for output in complaints(notebook))
    assert pictures(notebook)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_saved_from_one_clean_run(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    assert not complaints(notebook)
    assert pictures(notebook)
    assert path.stat().st_size <= MOST_BYTES

    texts = [cell.source for cell in notebook.cells]
    for output in outputs(notebook):
        data = output.get("data", {})
        texts += [output.get("text", ""), *(data[kind] for kind in data if kind not in PICTURES)]
    assert not ABSOLUTE_PATH.findall("\n".join(texts))


def test_the_docs_list_every_notebook():
    page = (ROOT / "docs" / "advice.md").read_text("utf-8")
    listed = re.findall(r"\(\.\./notebooks/(.*?)\)", page)
    assert listed == [path.name for path in NOTEBOOKS]


def test_what_is_said_of_the_joker_in_six_bids_is_what_the_table_shows():
    notebook = nbformat.read(ROOT / "notebooks" / "5_what_it_learned.ipynb", as_version=4)
    printed = "".join(output.get("text", "") for output in outputs(notebook))
    shares = re.search(r"6C by neural holds JOKER in (\d+%), against (\d+%)", printed).groups()
    said = "the joker for {} of its 6C openings, against {} of its other sixes"
    assert any(said.format(*shares) in cell.source for cell in notebook.cells)
