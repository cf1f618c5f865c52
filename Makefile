# `make run` and `make test` set up .venv on first use. Python 3.11, 3.12 or 3.13 is needed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint install

run: install
	$(BIN)/python -m krbench

test: install
	$(BIN)/python -m pytest -n auto --maxprocesses=4 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --no-compile -c constraints.txt -e '.[dev,joblib,submitit,bench$(MORE_EXTRAS)]'
	touch $@
