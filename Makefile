PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
REQUIREMENTS := $(wildcard tests/requirements/*.txt)
ANSWER_SCHEMA := $(BIN)/python -m crumbs_mcp._viewer.schema

.PHONY: demo test lint bench javascript schema constraints

demo: .venv/.installed
	@$(BIN)/crumbs demo

test: .venv/.installed-tests
	$(BIN)/python -m pytest --numprocesses auto --dist loadfile

lint: .venv/.installed-tests node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint
	$(ANSWER_SCHEMA) | npm run --silent build -- --check

# The peers that it measures want other versions than the tests, so it has an environment of its own.
bench:
	$(PYTHON) -m venv .venv/bench
	.venv/bench/bin/python -m pip install --quiet --editable . --requirement benchmarks/requirements.txt
	.venv/bench/bin/python -m benchmarks $(if $(DATA),--data $(DATA)) $(ONLY)

constraints: .venv/.installed-tests
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --upgrade --no-header --no-annotate --all-extras \
		pyproject.toml $(REQUIREMENTS) --output-file constraints.txt

# What this builds is committed, so that installing and running Crumbs needs no Node.
javascript: .venv/.installed node_modules/.installed
	$(ANSWER_SCHEMA) | npm run --silent build

schema: .venv/.installed
	$(BIN)/python -m crumbs_core.model.schema > docs/event.schema.json

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Crumbs needs Python 3.11+: make PYTHON=python3.12")'
	@echo "Installing Crumbs in .venv; this takes a minute."
	@$(PYTHON) -m venv .venv
	@$(INSTALL) --editable .
	@touch $@

.venv/.installed-tests: .venv/.installed $(REQUIREMENTS)
	$(INSTALL) --editable '.[test,lint]' $(addprefix --requirement ,$(REQUIREMENTS))
	@touch $@

node_modules/.installed: package.json
	npm install --loglevel error --no-audit --no-fund --no-package-lock --ignore-scripts
	@touch $@
