PYTHON ?= python3
BIN := .venv/bin
PINNED := --quiet --constraint envs/constraints.txt
# uv takes half of pip's time. It needs the system's certificates behind a proxy, and patience.
INSTALL := $(BIN)/uv pip install $(PINNED) --python $(BIN)/python --tls-ca-store system
export UV_HTTP_TIMEOUT ?= 300
# Each job is a process of its own, which would otherwise compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test pytest lint format docs gpu

run: .venv/installed
	$(BIN)/snakemake --cores all

test: lint pytest

# Unless torch's idle threads go to sleep soon, two workers slow each other down sixfold.
# Reordered by their number of tests, the slowest files would come last.
pytest: .venv/installed-dev
	GOMP_SPINCOUNT=1000 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder --durations 10

# The tests, the timings and the GPU's load. It needs SEGFUSE_TEST_DATA.
gpu: .venv/installed-dev
	$(BIN)/python benchmarks/speed/gpu.py "$(SEGFUSE_TEST_DATA)"
	$(BIN)/python benchmarks/speed "$(SEGFUSE_TEST_DATA)" inference training
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint
	$(BIN)/lint-imports --no-cache --no-logo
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
	$(BIN)/pip install $(PINNED) uv
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev]'
	touch $@
