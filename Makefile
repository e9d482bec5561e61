PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/has-plot
	$(BIN)/streampca fit examples/iris.csv --standardize -k 2

# The tests start the command hundreds of times, and where Python may not write bytecode, each would compile it anew.
test: .venv/has-test
	$(BIN)/python -m compileall -q streampca
	$(BIN)/pytest -n auto

lint: .venv/has-lint .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(CASES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
