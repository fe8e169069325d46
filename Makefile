PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder
# Without a GPU, pin a release whose CPU build pip may already have at hand. With one, take the
# newest that pyproject.toml accepts, which on Linux is a CUDA build.
TORCH ?= $(if $(shell nvidia-smi -L 2>/dev/null | grep '^GPU'),torch,torch==2.13.0)

.PHONY: setup demo test thorough check lint reference

setup: .venv/.installed

demo: setup
	$(BIN)/workbench demo --study demo-study

test: setup
	$(PYTEST) -m "not thorough"

thorough: setup
	$(PYTEST) -m thorough

check: lint
	$(PYTEST) -m "not slow and not thorough"

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: setup
	$(BIN)/python docs/generator/reference.py

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[dev,ray]'
	touch $@
