PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test bench lock

run: .venv/compiled
	$(BIN)/python -m knn_explorer.launcher $(FLAGS)

test: .venv/installed-requirements-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# These two variables slow numpy down where they are set, which would flatter the ratios.
bench: .venv/installed-requirements-dev
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks

lock: $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make lock" pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make lock" pyproject.toml --all-extras -c requirements.txt \
		-o requirements-dev.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

# So that a script downloaded from the app can import knncore from any folder.
.venv/installed-package: pyproject.toml .venv/installed-requirements
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

# Compiling here spares the first visitor the wait.
.venv/compiled: .venv/installed-package $(shell find knncore -name '*.py')
	@echo "Compiling the search. This happens once, and takes about a minute."
	$(BIN)/python -c "from knn_explorer.jobs.warming import warm_kernels as w; w()"
	touch $@

.venv/installed-%: %.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -r $<
	touch $@
