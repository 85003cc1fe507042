PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint servers bench docs pins

install: .venv/installed

# Bytecode is compiled now, as start-up otherwise takes three times as long.
.venv/installed: pyproject.toml requirements.txt
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet $$(grep '^uv==' requirements.txt); }
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.txt -e .
	$(BIN)/python -m compileall -q src
	touch $@

demo: install
	$(BIN)/taktline demo

test: lint
	$(BIN)/pytest --numprocesses auto

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# The real servers that tests start for themselves. This needs Debian or Ubuntu.
SERVERS := mosquitto mosquitto-clients openssl
SUDO := $(shell test "$$(id -u)" = 0 || echo sudo)
servers:
	dpkg -s $(SERVERS) >/dev/null 2>&1 || { $(SUDO) apt-get update -qq && \
	  $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $(SERVERS); }

bench: install
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python benchmarks/work/peers
	$(BIN)/uv pip install --quiet --python benchmarks/work/peers --compile-bytecode -r benchmarks/peers/requirements.txt
	PYTHONPATH=tests $(BIN)/python -m benchmarks $(ONLY)

docs: install
	$(BIN)/python docs/generate.py

pins: install
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.11 \
	  --no-header --no-annotate --output-file requirements.txt
