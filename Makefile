# Each target sets up what it needs in .venv. Choose another interpreter with `make PYTHON=/path/to/python ...`.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/.installed
	$(BIN)/gaze-streamer demo

test: .venv/.installed-test
	$(BIN)/python -m pytest

lint: .venv/.installed-test .venv/.installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/hadolint Dockerfile

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable .
	touch $@

.venv/.installed-%: .venv/.installed
	$(BIN)/python -m pip install --editable '.[$*]'
	touch $@
