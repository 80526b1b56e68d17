PYTHON ?= python3
BIN := .venv/bin
export DAGSTER_DISABLE_TELEMETRY := 1
# Or each process that a test starts would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench accuracy lock

demo: .venv/.installed
	$(BIN)/rivertemp demo

test: .venv/.installed
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The benchmarks read real rivers from ../shared, and want idle cores.
bench: .venv/.installed
	$(BIN)/python benchmarks/together.py everyday growth daily_round tenfold grid read "forecast speed" "pinn speed"

accuracy: .venv/.installed
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/together.py --side-by-side pretrained accuracy \
		"pinn alaska reach exact" "forecast coverage" quality outlook standards scenarios whole_years

.venv/.installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

# Resolves the dependencies afresh. The lock names no local build, such as torch's +cpu.
lock:
	$(PYTHON) -m venv --clear build/lock
	build/lock/bin/pip install --quiet '.[dev]'
	build/lock/bin/pip freeze --exclude rivertemp | sed 's/+.*//' > requirements.lock
