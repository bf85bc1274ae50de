PYTHON ?= python3
BIN := .venv/bin
PIP_INSTALL := $(BIN)/pip install --quiet --constraint envs/constraints.txt

.PHONY: run test lint format docs

run: .venv/installed
	$(BIN)/snakemake --cores all

# Unless torch's idle threads go to sleep soon, two workers slow each other down sixfold.
# Reordered by their number of tests, the slowest files would come last.
test: lint
	GOMP_SPINCOUNT=1000 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder --durations 10

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint
	$(BIN)/mypy

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/snakefmt Snakefile rules

docs: .venv/installed
	$(BIN)/python -m segfuse.config.reference > docs/config.md
	$(BIN)/python -m segfuse.config.json_schema > workflow/segfuse/config/schema.json

.venv/installed: pyproject.toml envs/constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP_INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP_INSTALL) --editable '.[dev]'
	touch $@
