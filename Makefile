PYTHON ?= python3
VENV := .venv
INSTALL := $(VENV)/bin/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo test lint bench tritons

demo: $(VENV)/has-test
	$(VENV)/bin/egvec opt bench/cases/founding/u4_unpack_nonsplat_shift.mlir --target gfx1100

# The tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE, each would compile egvec anew.
test: $(VENV)/has-test
	$(VENV)/bin/python -m compileall -q egvec
	$(VENV)/bin/pytest --numprocesses auto --maxprocesses 4

lint: $(VENV)/has-lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-cache

# Fails on a row that is worse than in bench/counts.tsv. `make bench FLAGS=--record` rewrites that file.
bench: $(VENV)/has-nvidia
	$(VENV)/bin/python bench/rates.py
	$(VENV)/bin/python bench/run.py $(FLAGS)
	$(VENV)/bin/python bench/whole.py $(FLAGS)
	$(VENV)/bin/python bench/iree_builds.py --backend gfx1100 --backend gfx942 --backend sm_80 $(FLAGS)

# The older versions of Triton, 4 GB in all. The tests skip those that are not there.
tritons: $(addprefix $(VENV)/tritons/,3.3 3.4 3.5 3.6 3.7 3.8)

$(VENV)/tritons/%: | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-deps --no-compile --target $@ "triton==$*.*"

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)

# The package, with one of its extras.
$(VENV)/has-%: pyproject.toml constraints.txt | $(VENV)/bin/pip
	$(INSTALL) ".[$*]"
	touch $@
