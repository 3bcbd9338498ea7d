PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt

# Python compiles only the modules that it imports, and keeps them. pip would compile them all.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: bench test lint docs notebooks tables

bench: .venv/core
	$(BIN)/crowd bench

test: .venv/dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . docs/_build

notebooks: .venv/dev
	$(BIN)/jupyter execute --inplace notebooks/*.ipynb

tables: .venv/dev
	$(BIN)/python -m docs.tables $(TABLES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	touch $@ .venv/core
