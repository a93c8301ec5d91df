# Needs only Python 3.11 or newer and make. Environments are built on first use, then reused.
PYTHON ?= python3
# auto-sklearn needs Python 3.9: pyenv's if there is one, or else uv finds or downloads it.
PYENV_ROOT ?= $(HOME)/.pyenv
PYTHON39 ?= $(or $(firstword $(wildcard $(PYENV_ROOT)/versions/3.9.*/bin/python)),3.9)

UV := .venv/bin/uv
INSTALL := $(UV) pip install --quiet
PINS := tests/constraints
# The core's quick tests, which also run on auto-sklearn's old libraries.
OLD_STACK_TESTS := $(patsubst %,tests/test_%.py,conformance lightgbm_adapter lightgbm_regressor reading recipe table target transformations) \
	$(patsubst %,tests/search/test_%.py,kernels splits verify) \
	$(patsubst %,tests/paper/test_%.py,quantile_sketch recommend weights) \
	$(patsubst %,tests/stored/test_stored_%.py,recipes weights)

# The tests start many interpreters; without cached bytecode each spends seconds on its imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo docs picture test test-core test-featuretools test-autosklearn test-autogluon environments lint

demo: .venv/.has-demo
	.venv/bin/python examples/demo.py

docs: .venv/.has-tests
	.venv/bin/python docs/refresh.py

# Chromium's sandbox does not start for root. With 256 colours, the file is far smaller.
picture: .venv/.has-demo
	.venv/bin/python examples/report.py
	chromium --headless $$([ $$(id -u) = 0 ] && echo --no-sandbox) --log-level=3 --hide-scrollbars \
		--disable-lcd-text --window-size=1100,832 --screenshot=docs/images/report.png build/report.html
	$(UV) run --quiet --no-project --with pillow python -c "import sys, PIL.Image as I; \
		I.open(sys.argv[1]).convert('RGB').quantize(method=0).save(sys.argv[1])" docs/images/report.png

test: test-core test-featuretools test-autosklearn test-autogluon

environments: .venv/.has-tests .venv-featuretools/.ready .venv-autosklearn/.ready .venv-autogluon/.ready

lint: .venv/.has-tools
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

# -ra prints why a test was skipped, such as for want of PostgreSQL.
test-core: .venv/.has-tests
	.venv/bin/pytest -ra --numprocesses 2 --dist loadfile

test-featuretools: .venv-featuretools/.ready
	.venv-featuretools/bin/pytest tests/featuretools tests/test_docs.py

test-autosklearn: .venv-autosklearn/.ready
	@if [ -e $< ]; then \
		set -x; .venv-autosklearn/bin/pytest tests/autosklearn tests/test_docs.py $(OLD_STACK_TESTS); \
	else \
		echo "SKIPPED: the auto-sklearn tests, for want of Python 3.9."; \
	fi

test-autogluon: .venv-autogluon/.ready
	@if [ -e $< ]; then \
		set -x; .venv-autogluon/bin/pytest tests/autogluon tests/test_docs.py; \
	else \
		echo "SKIPPED: the AutoGluon tests, as it could not be installed."; \
	fi

$(UV):
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --constraint $(PINS)/newest.txt uv

.venv/.has-demo: pyproject.toml $(PINS)/newest.txt | $(UV)
	$(INSTALL) -p .venv -c $(PINS)/newest.txt -e ".[demo]"
	@touch $@

.venv/.has-tools: pyproject.toml $(PINS)/newest.txt | $(UV)
	$(INSTALL) -p .venv -c $(PINS)/newest.txt -e ".[benchmark,dask,demo,dev,test]"
	@touch $@

# Through pip, which honours a local source of CPU builds where one is configured.
.venv/.has-tests: .venv/.has-tools
	.venv/bin/python -m pip install --quiet torch==2.13.0
	@touch $@

.venv-featuretools/.ready: pyproject.toml $(PINS)/featuretools.txt | $(UV)
	test -x $(@D)/bin/python || $(UV) venv --quiet --python .venv/bin/python $(@D)
	$(INSTALL) -p $(@D) -c $(PINS)/featuretools.txt -e ".[featuretools,test]"
	@touch $@

.venv-autosklearn/.ready: pyproject.toml $(PINS)/autosklearn.txt | $(UV)
	@if [ -x $(@D)/bin/python ] || $(UV) venv --quiet --python "$(PYTHON39)" $(@D); then \
		set -x; $(INSTALL) -p $(@D) -c $(PINS)/autosklearn.txt -e ".[autosklearn,demo,test]" && touch $@; \
	else \
		echo "No Python 3.9 was found or could be installed, and auto-sklearn needs it."; \
		echo "Install one, then run: make test PYTHON39=/path/to/python3.9"; \
		test -z "$(CI)"; \
	fi

.venv-autogluon/.ready: pyproject.toml $(PINS)/autogluon.txt | $(UV)
	test -x $(@D)/bin/python || $(UV) venv --quiet --python .venv/bin/python $(@D)
	@rm -f $@
	@if $(INSTALL) -p $(@D) -c $(PINS)/autogluon.txt -e ".[autogluon,demo,test]"; then \
		touch $@; \
	else \
		echo "AutoGluon could not be installed, for the reason above. It needs Python 3.13 or older."; \
		test -z "$(CI)"; \
	fi
