# Every target sets up what it needs in a virtual environment of its own.
PYTHON ?= python$(shell cat .python-version)
# Label Studio's server does not start on 3.14. Give a version, which uv finds or fetches, or a path.
LABEL_STUDIO_PYTHON ?= 3.13
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python
# Two test processes with one thread each beat one process with many.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q

.PHONY: demo install test lint check-wheel test-lowest test-label-studio

demo: install
	$(BIN)/fewlabel demo

install: $(VENV)/.installed

test: $(VENV)/.tools
	$(PYTEST) -n auto --maxprocesses 4

lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-wheel: $(BIN)/uv
	$(BIN)/python .ci/check_install.py

test-lowest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(INSTALL) .venv-lowest --resolution lowest-direct -e ".[test,dask,label-studio]"
	$(subst $(BIN),.venv-lowest/bin,$(PYTEST)) -n auto --maxprocesses 4 -W default

test-label-studio: $(VENV)/.tools .venv-label-studio/bin/label-studio
	LABEL_STUDIO=$(CURDIR)/.venv-label-studio/bin/label-studio $(PYTEST) tests_label_studio

.venv-label-studio/bin/label-studio: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(LABEL_STUDIO_PYTHON) .venv-label-studio
	$(INSTALL) .venv-label-studio label-studio==1.23.2

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv

$(VENV)/.installed: pyproject.toml | $(BIN)/uv
	$(INSTALL) $(VENV) -e .
	touch $@

$(VENV)/.tools: pyproject.toml | $(BIN)/uv
	$(INSTALL) $(VENV) -e ".[test,lint,dask,label-studio]"
	touch $@
