# Needs only Python 3.11+ and make. If uv is missing, it is installed under .tools.
PYTHON ?= python3
UV := $(shell command -v uv 2>/dev/null || echo .tools/bin/uv)
BIN := .venv/bin
# One more than the cores, since many tests wait for a server.
JOBS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
PYTEST = $(BIN)/pytest -n $(JOBS) --maxprocesses 6 --dist worksteal
QUICK := tests/markdown tests/store tests/wiki/test_*.py tests/plans tests/librarian/test_*.py

# Each test worker would otherwise compile the source and rewrite the tests again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick lint install

demo: $(UV)
	@sh scripts/install.sh $(UV) demo
	@exec $(BIN)/python scripts/demo.py

test: install
	@sh scripts/install_browser.sh
	@sh scripts/install_nginx.sh
	@$(BIN)/python -m tests.support.postgres
	PATH="$(abspath $(dir $(UV))):$$PATH:$(abspath .tools/nginx/usr/sbin)" $(PYTEST) $(ARGS)

# Pages and filing: on SQLite, with no server and no test that is marked slow.
quick: JOBS = logical
quick: install
	$(PYTEST) $(QUICK) --database=sqlite -m "not slow" $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python scripts/check_wheel.py $(UV)

install: $(UV)
	@sh scripts/install.sh $(UV) tests

# Some systems ship Python without venv's pip, and others without pip itself.
.tools/bin/uv:
	@echo "Installing uv under .tools"
	@($(PYTHON) -m venv .tools && .tools/bin/pip install --quiet uv) || \
		(rm -rf .tools && $(PYTHON) -m pip install --quiet --target .tools uv)
