PYTHON ?= python3
VENV ?= .venv
DATA ?= ../shared/data
BIN := $(VENV)/bin

.PHONY: demo serve test check check-wheel check-image bench openapi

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

# Installs the wheel with the newest libraries, serves from it, and tries every format.
check-wheel:
	$(PYTHON) scripts/check_wheel.py

# Builds the image, serves from it, and tries every format.
check-image:
	$(PYTHON) scripts/check_image.py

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
