# Each target sets up what it needs in .venv. Needs Python 3.11+ and a C++17 compiler.
ifeq ($(OS),Windows_NT)
$(error opwalk does not build on Windows itself. Install it inside WSL (`wsl --install`))
endif
PYTHON ?= python3
VENV := .venv
BUILD_INPUTS := pyproject.toml CMakeLists.txt $(shell find engine tracer/opwalk/*/live/native tracer/opwalk/frameworks/*/live/native tracer/opwalk/read/native \
	\( -name reftensor -o -name __pycache__ \) -prune -o -type f ! -name '*.so' -print)

.PHONY: run test lint install clean

run: install
	$(VENV)/bin/opwalk trace Tensor.to --device cuda

test: install
	$(VENV)/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-cache --no-logo

# pip compiles no bytecode for an editable install, and under PYTHONDONTWRITEBYTECODE nor does Python.
install: $(VENV)/installed
	@$(VENV)/bin/python -m compileall -q tracer tui engine/reftensor

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11+ is needed: make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)

# The build tools stay in .venv and the objects in build/, so that a change rebuilds only what it affects.
$(VENV)/installed: $(BUILD_INPUTS) | $(VENV)/bin/pip
	@echo "Installing opwalk and compiling its engine, which takes a minute or two the first time..."
	@$(VENV)/bin/pip install --quiet --disable-pip-version-check scikit-build-core pybind11 pyyaml \
		$$(cmake --version 2>/dev/null | grep -Eq ' (3\.(2[4-9]|[3-9][0-9])|[4-9]\.)' || echo cmake) \
		$$(command -v ninja >/dev/null || echo ninja)
	@PATH="$(CURDIR)/$(VENV)/bin:$$PATH" $(VENV)/bin/pip install --quiet --disable-pip-version-check \
		--no-build-isolation --config-settings=build-dir=build/editable --editable '.[dev]'
	@touch $@

clean:
	rm -rf $(VENV) build
