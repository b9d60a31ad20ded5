PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PACKAGING := setup.cfg setup.py pyproject.toml lm_eval_tasks/harness/pth_hook.py

# Most of what pip would compile is never imported, so the tests compile what they use, once.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs

demo: $(VENV)/.hf
	$(BIN)/mathflow demo

test: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 $(PYTEST_ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.dev
	$(BIN)/python docs/reference.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.hf: $(PACKAGING) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[hf]"
	touch $@

$(VENV)/.dev: $(PACKAGING) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[train,dev]"
	touch $@ $(VENV)/.hf
