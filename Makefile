PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench soak mutations libraries clean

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
	$(BIN)/python benchmarks/sb3.py
	$(BIN)/python benchmarks/footprint.py
	$(BIN)/python benchmarks/solver.py
	$(BIN)/python benchmarks/arena.py
	$(BIN)/python benchmarks/advice.py
	$(BIN)/python benchmarks/table.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/trainer.py

soak: .venv/with-dev
	$(BIN)/pytest -n auto -m soak
	$(BIN)/python -m tests.soak

mutations: .venv/with-dev
	$(BIN)/python -m tests.mutations

libraries: .venv-libraries/installed
	.venv-libraries/bin/python train/torchrl_selfplay.py
	.venv-libraries/bin/python train/tianshou_selfplay.py
	RAY_ENABLE_AUTO_CONNECT=0 .venv-libraries/bin/python train/rllib_module.py

clean:
	rm -rf .venv .venv-libraries dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Installs the package with one extra, again whenever the dependencies change.
.venv/with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[$*]"
	touch $@

# TorchRL, Tianshou and RLlib live apart, so that what they require cannot disturb the usual install.
.venv-libraries/installed: pyproject.toml constraints-libraries.txt
	$(PYTHON) -m venv .venv-libraries
	.venv-libraries/bin/python -m pip install --quiet -c constraints-libraries.txt -e ".[libraries]"
	touch $@
