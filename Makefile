PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
RUN := $(BIN)/slicebound run --cores $(CORES)

.PHONY: run setup test test-slow test-install test-slurm lint bench bench-cuda paper schema

run: setup
	$(RUN)

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "slicebound needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@# The pinned torch alone comes first, since some Pythons and Macs have no wheel of it.
	$(BIN)/pip install --quiet --no-deps --only-binary torch -c constraints.txt torch \
		|| echo "The torch of constraints.txt cannot be installed here: taking another supported one."
	$(BIN)/pip install --quiet -e ".[test,lint,cluster]"
	touch $@

test: setup
	$(BIN)/pytest -n 2 --dist worksteal

test-slow: setup
	$(BIN)/pytest -n 2 -m slow

test-install: setup
	$(BIN)/pytest -m wheel

test-slurm: setup
	$(BIN)/pytest -m slurm

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

bench: setup
	$(BIN)/python bench/compare.py
	$(BIN)/python bench/latency.py
	$(BIN)/python bench/posterior.py
	$(BIN)/python bench/scaling.py
	$(BIN)/python bench/reading.py

bench-cuda: setup
	$(BIN)/python bench/cuda_check.py

paper: setup
	$(RUN) --configfile config/paper.yaml

schema: setup
	$(BIN)/python -m slicebound.config.reference
