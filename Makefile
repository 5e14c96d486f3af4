PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OUTPUT ?= runs/sample

.PHONY: run test lint install

# A few methods on the built-in sample, ranked. Only a small encoder is downloaded.
run: $(VENV)/.installed
	$(BIN)/python evaluate_all.py --models lstm,td-lstm,memnet,gcae \
		--datasets sample-cafes,sample-cameras,sample-hotels \
		--keep-checkpoints --output-dir $(OUTPUT)

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(VENV)/.installed

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.developing: $(VENV)/.installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
