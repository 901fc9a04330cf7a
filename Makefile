# cocotb has no build for Python 3.15 yet.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4

.PHONY: setup demo test test-long lint docs lock

setup: .venv/.installed
	$(BIN)/fanin doctor --install

.venv/.installed: pyproject.toml constraints.txt .python-version
	$(BIN)/python --version 2>/dev/null | grep -qF " $(VERSION)." || $(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: setup
	$(BIN)/fanin run digits --board icebreaker -o build/digits

test: setup
	$(PYTEST) -m "not long"

test-long: setup
	$(PYTEST) -m long

lint: .venv/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.installed
	$(BIN)/python docs/make_api.py

# Versions only, with no download addresses. Needs uv.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version $(VERSION) --upgrade \
		--no-header --no-annotate --quiet --output-file constraints.txt
