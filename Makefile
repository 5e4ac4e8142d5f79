PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable

# The tests start hundreds of processes, and each would compile its imports afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-postgres test-slow lint

demo: .venv/local
	$(BIN)/gatepost run examples/knowledge/workflow.yml

test: .venv/test
	$(BIN)/pytest --quiet --numprocesses auto

test-postgres: .venv/test
	$(BIN)/pytest --quiet --numprocesses auto --journal postgres \
		tests/engine tests/journal tests/runs tests/workers \
		tests/cli/test_history.py tests/cli/test_people.py tests/server/test_viewer_routes.py

# These files may share the machine. The others run alone: a real model needs every core.
SIDE_BY_SIDE := tests/contracts/test_grammar_corpus.py tests/test_install.py tests/mcp_server \
	tests/models/test_real_agents.py tests/server
# Downloads count towards a test's time.
SLOW := $(BIN)/pytest --quiet -m slow --timeout 600

test-slow: .venv/dev
	$(SLOW) --numprocesses 2 --dist loadfile $(SIDE_BY_SIDE)
	$(SLOW) $(addprefix --ignore ,$(SIDE_BY_SIDE))

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/test .venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$(@F)]'
	touch $@

.venv/local: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[local]' feedparser
	touch $@
