# Needs only Python 3.11+ and make. If uv is missing, it is installed under .tools.
PYTHON ?= python3
UV := $(shell command -v uv 2>/dev/null || echo .tools/bin/uv)
BIN := .venv/bin
JOBS ?= logical
PYTEST := $(BIN)/pytest -n $(JOBS) --maxprocesses 4 --dist worksteal

.PHONY: demo test quick lint install

demo: $(UV)
	@$(UV) sync --quiet --frozen --inexact --no-dev
	@exec $(BIN)/python scripts/demo.py

test: install
	@sh scripts/install_browser.sh
	@sh scripts/install_nginx.sh
	@$(BIN)/python -m tests.support.postgres
	PATH="$(abspath $(dir $(UV))):$$PATH:$(abspath .tools/nginx/usr/sbin)" $(PYTEST) $(ARGS)

# The core on SQLite, with no service, Temporal or browser.
quick: install
	$(PYTEST) --quick $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python scripts/check_wheel.py $(UV)

install: $(UV)
	$(UV) sync --quiet --frozen

# Some systems ship Python without venv's pip, and others without pip itself.
.tools/bin/uv:
	@echo "Installing uv under .tools"
	@($(PYTHON) -m venv .tools && .tools/bin/pip install --quiet uv) || \
		(rm -rf .tools && $(PYTHON) -m pip install --quiet --target .tools uv)
