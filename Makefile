PYTHON ?= python3
VENV ?= .venv
DATA ?= ../shared/data
BIN := $(VENV)/bin

.PHONY: demo serve test check bench openapi

demo: $(VENV)/.with-nothing
	$(BIN)/pagehound demo

serve: $(VENV)/.with-nothing
	$(BIN)/pagehound serve

test: $(VENV)/.with-test
	$(BIN)/pytest --numprocesses 2 --dist loadfile --durations 10

check: $(VENV)/.with-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench DATA=folder ONLY="layout_speed recognition"
bench: $(VENV)/.with-bench
	$(BIN)/python -m benchmarks --data $(DATA) $(ONLY)

openapi: $(VENV)/.with-nothing
	$(BIN)/python -m app.description > openapi/openapi.json

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# pip would compile on one core, and the libraries' own tests too.
$(VENV)/.with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt \
		--editable ".$(if $(filter nothing,$*),,[$*])"
	-$(BIN)/python -m compileall -qq -j0 -x /tests/ $(VENV)/lib app pagehound workers
	touch $@
