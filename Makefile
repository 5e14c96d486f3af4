PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OUTPUT ?= runs/sample
QUICK := tests/data tests/ranking tests/structured/test_graphs.py tests/structured/test_metrics.py \
	tests/test_inputs_are_kept.py tests/test_sentences.py tests/test_tasks.py tests/test_words.py \
	--ignore tests/ranking/test_report.py --ignore tests/ranking/test_pages.py
ANALYZE := $(BIN)/absahub analyze --group-by branch --date date --rating stars \
	--output-dir $(OUTPUT)-findings --overwrite

.PHONY: docs run quick test lint install

# A report on sample reviews, and the next month's; then a few methods trained and ranked.
run: $(VENV)/.installed
	$(ANALYZE) examples/reviews-until-may.csv > /dev/null
	$(ANALYZE) examples/reviews.csv
	$(BIN)/python evaluate_all.py --models lstm,td-lstm,memnet,gcae \
		--datasets sample-cafes,sample-cameras,sample-hotels \
		--keep-checkpoints --output-dir $(OUTPUT)

# The tests that need no model and no real corpus.
quick: lint
	ABSAHUB_CORPORA= $(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow" $(QUICK)

# Reordered by their numbers of tests, the slowest files would come last and leave a core idle.
test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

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
