ifeq ($(OS),Windows_NT)
PYTHON ?= python
SCRIPTS := Scripts
else
PYTHON ?= python3
SCRIPTS := bin
endif
BIN := .venv/$(SCRIPTS)

.PHONY: demo test lint bench soak mutations lowest newest libraries clean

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
	$(BIN)/python benchmarks/jax_speed.py
	$(BIN)/python benchmarks/sb3.py
	$(BIN)/python benchmarks/footprint.py
	$(BIN)/python benchmarks/solver.py
	$(BIN)/python benchmarks/arena.py
	$(BIN)/python benchmarks/bidding.py
	$(BIN)/python benchmarks/advice.py
	$(BIN)/python benchmarks/table.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/trainer.py

soak: .venv/with-dev
	$(BIN)/pytest -n auto -m soak
	$(BIN)/python -m tests.soak

mutations: .venv/with-dev
	$(BIN)/python -m tests.mutations

# The tests again, with every dependency at one end of its range.
lowest: RESOLUTION := lowest-direct
newest: RESOLUTION := highest
lowest newest:
	$(PYTHON) -m venv --clear .venv-$@
	.venv-$@/$(SCRIPTS)/python -m pip install --quiet uv
	.venv-$@/$(SCRIPTS)/uv pip install --python .venv-$@ --resolution $(RESOLUTION) -e ".[dev]"
	.venv-$@/$(SCRIPTS)/pytest -n auto

libraries: .venv-libraries/installed
	.venv-libraries/$(SCRIPTS)/python train/torchrl_selfplay.py
	.venv-libraries/$(SCRIPTS)/python train/tianshou_selfplay.py
	RAY_ENABLE_AUTO_CONNECT=0 .venv-libraries/$(SCRIPTS)/python train/rllib_module.py

clean:
	rm -rf .venv .venv-* dist

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

# Installs the package with one extra, again whenever the dependencies change.
.venv/with-%: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[$*]"
	touch $@

# TorchRL, Tianshou and RLlib live apart, so that what they require cannot disturb the usual install.
.venv-libraries/installed: pyproject.toml constraints-libraries.txt
	$(PYTHON) -m venv .venv-libraries
	.venv-libraries/$(SCRIPTS)/python -m pip install --quiet -c constraints-libraries.txt -e ".[libraries]"
	touch $@
