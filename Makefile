PYTHON ?= python3
BIN := .venv/bin
MODEL := distilbert/distilbert-base-uncased-finetuned-sst-2-english
HOSTS := tests/benchmarks/test_hosts.py
# Each worker takes a stretch of the tests, whose models and servers it can share, and then helps the other.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist worksteal

.PHONY: install azurite demo test test-slow test-all lint

install: .venv/installed

.venv/installed: pyproject.toml setup.py infra/constraints.txt
	@echo "Installing into .venv. This takes a few minutes, once."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint infra/constraints.txt --editable '.[dev]'
	touch $@

# Microsoft's emulator of Azure Storage, without which the tests of abfs:// skip. Later versions need Node.js 21.
azurite: install
	npm install --prefix .venv --silent --ignore-scripts --no-audit --no-fund azurite@3.35.0

demo: install
	$(BIN)/saliency audit examples/guests.jsonl --model $(MODEL) --id id --keep channel --games 50

test: install
	$(PYTEST) -m 'not slow'

# The test cluster runs alone, since beside it another test's Ray may not start in time.
test-slow: install
	$(PYTEST) -m slow --ignore $(HOSTS)
	OMP_NUM_THREADS=1 $(BIN)/pytest -m slow $(HOSTS)

test-all: test test-slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
