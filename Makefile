PYTHON ?= python3
BIN = .venv/bin
PIP = -m pip install --quiet --disable-pip-version-check
# -rfEs lists the tests that failed, and those that were skipped with the reason.
PYTEST = -m pytest -n 2 --dist worksteal -rfEs $(TESTS)
# Many tests start a process, which would otherwise compile the package each time. Each worker of
# pytest or of the campaign has one core.
unexport PYTHONDONTWRITEBYTECODE
test oldest campaign: export OMP_NUM_THREADS = 1

.PHONY: reproduce proofs formal gallery notebooks docs test campaign oldest wheel lint benchmarks clean

reproduce: .venv/base
	$(BIN)/exactmaxent reproduce --out out

proofs: .venv/with-plot
	$(BIN)/python -m proofs

formal:
	$(PYTHON) -m proofs.formal

gallery: .venv/base
	$(BIN)/python docs/gallery/build.py

notebooks: .venv/with-notebooks
	$(BIN)/python -m notebooks

# Any warning, such as a broken link or formula, fails the build. -E makes it read every page again.
docs: .venv/with-docs
	$(BIN)/python -m sphinx -q -W -E -c docs/site -d build/doctrees . build/site

test: .venv/with-test
	$(BIN)/python $(PYTEST)

# Random problems against their definitions, one for each seed from FIRST up to LAST.
FIRST ?= 0
LAST ?= 20000
PROCESSES ?= 2
campaign: .venv/with-test
	$(BIN)/python tests/trust/campaign.py $(FIRST) $(LAST) --processes $(PROCESSES)

# The tests against the lowest versions that pyproject.toml allows, which need Python 3.11.
oldest: .venv-oldest/ready
	.venv-oldest/bin/python $(PYTEST)

wheel:
	PYTHON=$(PYTHON) .ci/wheel

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/with-bench
	$(BIN)/python benchmarks/run.py

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python $(PIP) -e .
	touch $@

.venv/with-%: .venv/base
	$(BIN)/python $(PIP) -e ".[$*]"
	touch $@

.venv-oldest/ready: pyproject.toml
	$(PYTHON) -m venv --clear $(@D)
	sed -n '/^dependencies/,/^\[project.scripts/p' $< | grep -oE '[a-z-]+>=[0-9.]+' | sed 's/>/=/' > $(@D)/pins
	$(@D)/bin/python $(PIP) --no-compile -c $(@D)/pins -e ".[test]"
	touch $@

clean:
	rm -rf .venv .venv-oldest build out *.egg-info
