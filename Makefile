# The first of these that is new enough makes .venv, unless PYTHON names one.
PYTHONS = $(if $(PYTHON),"$(PYTHON)",python3 python3.14 python3.13 python3.12 python3.11 python)
BIN := .venv/bin
WORKERS := 2
PYTEST = $(BIN)/pytest -n $(WORKERS) --dist loadfile
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Where .ci/install puts the programs that the system's packages lack.
export PATH := $(PATH):$(CURDIR)/.tools/bin

.PHONY: run test test-pure test-exhaustive test-deployment test-postgresql test-windows quick lint bench docs node-modules

# make exports these, and a project's own make or dev server would take them for its own.
OURS := MAKEFLAGS MFLAGS MAKELEVEL MAKEOVERRIDES MAKE_TERMOUT MAKE_TERMERR WORKSPACE MODE PORT PYTHON

run: .venv/.run  ## Install and serve; optionally WORKSPACE=DIR MODE=auto PORT=8722
	@env $(addprefix -u ,$(OURS)) $(BIN)/conductor serve $(if $(WORKSPACE),--workspace "$(WORKSPACE)") $(if $(MODE),--mode $(MODE)) $(if $(PORT),--port $(PORT))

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

test-windows: .venv/.dev  ## Windows' Python under Wine, with the package installed from its wheel
	tests/windows/install
	tests/windows/wine wine .tools/windows/venv/Scripts/python.exe -P -m pytest -c tests/windows/pytest.ini $(or $(ARGS),tests/windows)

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
	@for python in $(PYTHONS); do \
	  version=$$("$$python" -c 'import sys; v = sys.version_info[:2]; v < (3, 11) and sys.exit(1); print("%d.%d" % v)' 2>/dev/null) || continue; \
	  "$$python" -m venv .venv && exit; \
	  rm -rf .venv; \
	  echo "$$python could not make .venv. On Debian and Ubuntu: sudo apt install python$$version-venv" >&2; \
	  exit 1; \
	done; \
	echo "Conductor needs Python 3.11 or newer. Get one with 'brew install python' on macOS, with your system's" >&2; \
	echo "package manager, or with 'uv python install 3.13'. If it is not on PATH: make run PYTHON=/path/to/python" >&2; \
	exit 1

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
