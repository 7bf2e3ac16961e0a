PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench clean

demo: .venv/with-train
	$(BIN)/env500 train

test: .venv/with-dev
	$(BIN)/pytest -n auto

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/with-bench
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/solver.py
	$(BIN)/python benchmarks/arena.py

clean:
	rm -rf .venv dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Installs the package with one extra, again whenever the dependencies change.
.venv/with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[$*]"
	touch $@
