PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OUTPUT ?= runs/sample
QUICK := tests/data tests/ranking tests/structured/test_graphs.py tests/structured/test_metrics.py \
	tests/test_inputs_are_kept.py tests/test_sentences.py tests/test_tasks.py tests/test_words.py \
	--ignore tests/ranking/test_report.py --ignore tests/ranking/test_pages.py

.PHONY: docs run quick test lint install

# What some sample reviews say, by the ready model; then a few methods trained and ranked.
run: $(VENV)/.installed
	$(BIN)/absahub analyze examples/reviews.csv --group-by branch --date date --rating stars \
		--themes examples/themes.csv --output-dir $(OUTPUT)-findings --overwrite
	$(BIN)/python evaluate_all.py --models lstm,td-lstm,memnet,gcae \
		--datasets sample-cafes,sample-cameras,sample-hotels \
		--keep-checkpoints --output-dir $(OUTPUT)

# The tests that need no model and no real corpus.
quick: lint
	ABSAHUB_CORPORA= $(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow" $(QUICK)

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# The API reference, from the docstrings. A test fails while it is out of date.
docs: $(VENV)/.installed
	$(BIN)/python docs/api.py

install: $(VENV)/.installed

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.developing: $(VENV)/.installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
