PYTHON ?= python3
BIN := .venv/bin
WORKERS := 2
PYTEST = $(BIN)/pytest -n $(WORKERS) --dist loadfile
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Where .ci/install puts the programs that the system's packages lack.
export PATH := $(PATH):$(CURDIR)/.tools/bin

.PHONY: run test test-pure test-exhaustive test-deployment test-postgresql quick lint bench docs node-modules

run: .venv/.run  ## Install and serve; optionally WORKSPACE=DIR MODE=auto PORT=8722
	@$(BIN)/conductor serve $(if $(WORKSPACE),--workspace "$(WORKSPACE)") $(if $(MODE),--mode $(MODE)) $(if $(PORT),--port $(PORT))

# Browser tests spend much of their time waiting.
test test-exhaustive: WORKERS := 4

test: .venv/.dev node-modules  ## The main tests; ARGS go to pytest
	$(PYTEST) -m "not exhaustive and not deployment" $(ARGS)

test-pure: .venv/.dev  ## The tests with no server, browser, subprocess or network, in under a minute
	$(PYTEST) -m "pure and not impure and not slow and not django_db" $(ARGS)

test-exhaustive: .venv/.dev node-modules  ## Fuzzing, crashes, and every transport and delivery fault in the browsers
	$(PYTEST) -m exhaustive $(ARGS)

test-deployment: .venv/.dev  ## Clean installs, and clusters on PostgreSQL and Redis
	$(PYTEST) -m deployment $(ARGS)

test-postgresql: .venv/.dev  ## The server-side tests again, on PostgreSQL
	$(PYTEST) --postgresql $(ARGS)

quick: .venv/.dev  ## The tests that need no browser and are not slow
	$(PYTEST) -m "not browser and not slow" $(ARGS)

lint: export CONDUCTOR_HOME := $(CURDIR)/.venv/lint-data
lint: .venv/.dev node-modules  ## Style, types, imports, migrations, whitespace and the extension
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	for system in linux darwin win32; do $(BIN)/mypy --platform $$system --cache-dir .mypy_cache/$$system || exit; done
	$(BIN)/lint-imports
	mkdir -p "$$CONDUCTOR_HOME" && $(BIN)/conductor makemigrations --check --dry-run
	git diff --check "$$(git hash-object -t tree /dev/null)"
	for project in tests tests/bridge/console tests/bridge/hosts; do tests/node_modules/.bin/tsc -p $$project || exit; done
	node tests/extension/lint.js

bench: .venv/.dev node-modules  ## The timings in docs/internals/performance.md
	$(BIN)/pytest -s -o python_files="bench_*.py" -o timeout=1800 tests/benchmarks tests/browser $(ARGS)

docs: .venv/.dev  ## Rewrite the generated parts of the docs
	$(BIN)/python docs/generate.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Conductor needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Conductor into .venv; this takes a minute the first time."
	@$(PIP) --editable .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[dev]"
	@touch $@ .venv/.run

# Without Node, the tests that need it skip and say so.
node-modules: $(if $(shell PATH="$(PATH)"; command -v npm),tests/node_modules/.installed)

tests/node_modules/.installed: tests/package.json tests/.npmrc
	cd tests && npm install --silent
	@touch $@
