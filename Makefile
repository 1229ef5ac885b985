# Each target makes the environment that it needs. Only Python 3.11+ and make are assumed.
PYTHON ?= python3
EXTRAS ?= heic,pdf
INSTALL = -m pip install --quiet -c constraints.txt
DEPENDENCIES = pyproject.toml constraints.txt

.PHONY: serve test lint test-networks bench

serve: .venv/.serve
	.venv/bin/upright serve $(ARGS)

test: .venv/.test
	.venv/bin/python -m pytest $(ARGS)

lint: .venv/.networks
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

test-networks: .venv/.networks
	.venv/bin/python -m pytest tests/training/test_networks.py tests/text/test_training.py

# Needs the evaluation photos and the peer in ../shared/data.
bench: .venv/.networks
	OPENBLAS_NUM_THREADS=1 .venv/bin/python -m benchmarks.speed
	.venv/bin/python -m benchmarks.http_speed
	.venv/bin/python -m benchmarks.cli_speed --photos ../shared/data/everyday

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/.serve: $(DEPENDENCIES) | .venv/pyvenv.cfg
	.venv/bin/python $(INSTALL) -e ".[$(EXTRAS)]"
	touch $@

.venv/.test: $(DEPENDENCIES) | .venv/pyvenv.cfg
	.venv/bin/python $(INSTALL) -e ".[test]"
	touch $@

.venv/.networks: $(DEPENDENCIES) | .venv/pyvenv.cfg
	.venv/bin/python $(INSTALL) -e ".[test,lint,networks]"
	touch $@
