# The first Python here that is new enough, unless PYTHON names one.
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
# Live tests mostly wait, so there are more workers than cores.
WORKERS ?= 6
# With many more at once, two cores start pools too slowly and pages come late.
DRILLS ?= 26
MINUTES ?= 30
FUZZ_SECONDS ?= 60

# The faults that are cheap enough for `make test`.
QUICK_FAULTS := tests/live/test_outages.py \
	tests/live/test_lifecycle.py::test_a_second_exporter_leaves_the_firsts_state_alone \
	tests/live/test_logs.py::test_a_log_that_rotates_several_times_a_second_is_counted_to_the_line \
	tests/unit/web/test_web.py::test_fifty_scrapers_at_once \
	tests/unit/web/test_web.py::test_idle_connections_make_room_for_a_scrape

BIN := .venv/bin
INSTALLED := .venv/.installed

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: bench faults fuzz soak dashboards rules drill help test unit lint packages test-install demo break reference golden

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-13s %s\n", $$1, $$2 }' Makefile

test: lint ## Run the linters and every test; the live ones need root
	$(BIN)/pytest --numprocesses=$(WORKERS) --dist=loadgroup --no-loadscope-reorder --durations=10

unit: $(INSTALLED) ## Run the unit tests alone
	$(BIN)/pytest -q tests/unit

lint: $(INSTALLED) ## Run ruff and mypy
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

packages: $(INSTALLED) ## Build the sdist, the wheel, the .deb and the .rpm into dist/
	command -v rpmbuild >/dev/null || [ "$$(id -u)" != 0 ] || { apt-get update -q && apt-get install -qy rpm; }
	$(BIN)/python packages/build.py dist

test-install: $(INSTALLED) ## Install by every route, and run the result; slow, and needs root
	$(BIN)/pytest --durations=10 tests/install

demo: $(INSTALLED) ## Run a throwaway pool, the exporter, Prometheus and Alertmanager until Ctrl-C
	@PYTHONPATH=tests exec $(BIN)/python -m lab.demo

break: $(INSTALLED) ## Break the demo's pool with FAULT=NAME; without it, list the faults
	@PYTHONPATH=tests $(BIN)/python -m lab.breaking "$(FAULT)" "$(POOL)"

rules: $(INSTALLED) ## Write deploy/prometheus/rules and grafana/dashboards from their sources and site.yml
	$(BIN)/htcondor-exporter assets .

dashboards: rules

drill: $(INSTALLED) ## Cause each incident on a real pool and time its page; about an hour, and needs root
	$(BIN)/pytest --numprocesses=$(DRILLS) --dist=load --maxschedchunk=1 tests/drills

faults: $(INSTALLED) ## Break everything around the exporter, and check its counts; slow, and needs root
	dpkg -s logrotate libfaketime >/dev/null 2>&1 || [ "$$(id -u)" != 0 ] || ! command -v apt-get >/dev/null || \
		{ apt-get update -q && apt-get install -qy --no-install-recommends logrotate libfaketime; }
	$(BIN)/pytest --numprocesses=$(WORKERS) --dist=loadgroup --no-loadscope-reorder --durations=10 tests/faults $(QUICK_FAULTS)

soak: $(INSTALLED) ## Watch a busy pool for MINUTES, and check that nothing grows; needs root
	MINUTES=$(MINUTES) $(BIN)/pytest --capture=no tests/faults/soak.py

fuzz: $(INSTALLED) ## Run atheris on each parser, or on those in TARGETS, for FUZZ_SECONDS
	umask 022 && $(BIN)/pip install --quiet --disable-pip-version-check 'atheris>=3'
	PYTHONPATH=tests $(BIN)/python -m fuzz $(FUZZ_SECONDS) $(TARGETS)

bench: $(INSTALLED) $(BIN)/mtail ## Measure the exporter beside its peers, or only ROWS; over an hour, and needs root
	PYTHONPATH=tests $(BIN)/python -m bench $(ROWS)

# Unpacked, since installing Debian's package would start a service.
$(BIN)/mtail: | $(INSTALLED)
	[ "$$(id -u)" != 0 ] || apt-get update -q
	cd $(BIN) && apt-get download -q mtail && dpkg-deb --fsys-tarfile mtail_*.deb \
		| tar -x --strip-components=3 ./usr/bin/mtail && rm mtail_*.deb

reference: $(INSTALLED) ## Write the reference pages from the declarations
	$(BIN)/python -m htcondor_exporter.cli.reference docs

golden: $(INSTALLED) ## Renew the golden scrapes of the recorded pools
	for file in tests/data/golden/*.prom; do \
		TZ=UTC0 $(BIN)/htcondor-exporter replay --format=metrics \
			tests/data/recordings/$$(basename $$file .prom) >$$file || exit; \
	done

# Tests run the exporter as another user, who must be able to read the environment.
$(INSTALLED): pyproject.toml | $(BIN)/pip
	umask 022 && $(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@

$(BIN)/pip:
	@python="$(or $(PYTHON),python3)"; \
	usable() { $$python -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }; \
	if ! usable && [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		apt-get update -q && DEBIAN_FRONTEND=noninteractive apt-get install -qy python3-venv; \
	fi; \
	usable || { echo "Python 3.11 or later is needed, with venv (Debian: python3-venv). Name it in PYTHON." >&2; exit 1; }; \
	umask 022 && $$python -m venv .venv
