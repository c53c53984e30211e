PYTHON ?= python3
MARKS ?= not index
BIN := .venv/bin
FAST := tests/shared tests/agent tests/docs tests/compatibility/test_protocol.py \
	$(addprefix tests/benchctl/,calibration client csv_files history_files) \
	$(addprefix tests/coordinator/,forges history notifications operations web/api pages scheduling store)
PIP := -m pip install --quiet --disable-pip-version-check

.PHONY: demo test test-fast lint format stubs schema lock

demo: .venv/run.installed
	$(BIN)/benchctl demo

test: .venv/dev.installed
	$(BIN)/pytest -n 3 --dist worksteal -m "$(MARKS)" $(ARGS)

test-fast: .venv/dev.installed
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow and not index" $(FAST) $(ARGS)

lint: .venv/dev.installed .venv/stubs.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	.venv/stubs/bin/python scripts/stubs.py --check
	$(BIN)/python scripts/schema.py --check

format: .venv/dev.installed
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .

stubs: .venv/stubs.installed
	.venv/stubs/bin/python scripts/stubs.py

schema: .venv/dev.installed
	$(BIN)/python scripts/schema.py

# Needs uv. The locks hold for every platform and every supported Python.
LOCK := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
lock:
	$(LOCK) pyproject.toml -o requirements/run.lock
	$(LOCK) pyproject.toml --all-extras --group dev -c requirements/run.lock -o requirements/dev.lock
	$(LOCK) agent/pyproject.toml -c requirements/run.lock -o requirements/agent.lock
	$(LOCK) --group stubs -o requirements/stubs.lock

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "benchfleet needs Python 3.11 or newer; name one with PYTHON=python3.12" >&2; exit 2; }
	$(PYTHON) -m venv .venv

.venv/run.installed .venv/dev.installed: .venv/%.installed: requirements/%.lock pyproject.toml | $(BIN)/pip
	$(BIN)/python $(PIP) -r $< -e .
	@touch $@

.venv/stubs.installed: requirements/stubs.lock | $(BIN)/pip
	$(PYTHON) -m venv .venv/stubs
	.venv/stubs/bin/python $(PIP) -r $<
	@touch $@
