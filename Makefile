PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
TORCH := $(shell grep '^torch==' constraints.txt)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
RECENT := import sys; sys.exit(sys.version_info < (3, 11))
# An environment that lacks pip was never finished, and one whose Python is old or gone never will be.
IF_BROKEN := $(shell $(BIN)/python -c 'import pip; $(RECENT)' 2>/dev/null || echo environment)

# On Linux, PyPI's torch brings CUDA. So look for a CPU build: in pip's own sources, then PyTorch's.
CPU_TORCH = test "$$(uname)" != Linux \
  || $(BIN)/python -m pip freeze | grep -q '^$(TORCH)' \
  || $(INSTALL) --no-deps $(TORCH)+cpu 2>/dev/null \
  || $(INSTALL) --no-deps --index-url $(TORCH_INDEX) $(TORCH)+cpu \
  || echo "No CPU build of torch could be had. PyPI's comes with CUDA, about 3 GB to download."

.PHONY: demo test lint environment

demo: .venv/core
	$(BIN)/lope pipeline walk-run-jump

test: .venv/dev
	$(BIN)/pytest --numprocesses 2

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

environment:
	@$(PYTHON) -c '$(RECENT)' || { echo "Lope needs Python 3.11 or later: make PYTHON=python3.13"; exit 1; }
	$(PYTHON) -m venv --clear .venv

.venv/core: pyproject.toml constraints.txt $(IF_BROKEN)
	@$(CPU_TORCH)
	$(INSTALL) --editable .
	touch $@

.venv/dev: pyproject.toml constraints.txt $(IF_BROKEN)
	@$(CPU_TORCH)
	$(INSTALL) --editable ".[dev]"
	touch $@
