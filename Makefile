PYTHON ?= python3
BIN = .venv/bin

.PHONY: reproduce proofs test lint benchmarks clean

reproduce: .venv/base
	$(BIN)/exactmaxent reproduce --out out

proofs: .venv/with-plot
	$(BIN)/python -m proofs

test: .venv/with-test
	$(BIN)/python -m pytest

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/with-bench
	$(BIN)/python benchmarks/run.py

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e .
	touch $@

.venv/with-%: .venv/base
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e ".[$*]"
	touch $@

clean:
	rm -rf .venv out *.egg-info
