PYTHON ?= python3
VENV := .venv
INSTALL := $(VENV)/bin/uv pip install --quiet --python $(VENV)/bin/python --compile-bytecode \
	--constraint constraints.txt --editable
# An editable install leaves our own files uncompiled.
COMPILE := $(VENV)/bin/python -m compileall -q $(dir $(wildcard */__init__.py))
AXE_VERSION := 4.14.1
AXE := $(VENV)/axe-$(AXE_VERSION)

.PHONY: demo test lint pins

demo: $(VENV)/.demo
	$(VENV)/bin/evenhand demo

test: $(VENV)/.dev $(AXE)
	$(VENV)/bin/pytest -n 2 --dist worksteal

lint: $(VENV)/.dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

pins: $(VENV)/bin/uv
	$(VENV)/bin/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt

# For the tests of accessibility, which skip without it.
$(AXE): | $(VENV)/bin/uv
	if command -v npm >/dev/null; then \
		npm install --silent --no-save --ignore-scripts --prefix $(VENV) axe-core@$(AXE_VERSION) && touch $@; fi

$(VENV)/bin/uv:
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet uv

$(VENV)/.demo: pyproject.toml constraints.txt | $(VENV)/bin/uv
	$(INSTALL) ".[local,inspect]"
	$(COMPILE)
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(VENV)/bin/uv
	$(INSTALL) ".[local,inspect,oidc,dev]"
	$(COMPILE)
	touch $@
