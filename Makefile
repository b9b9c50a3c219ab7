# uv comes from PATH, or else is installed into .uv, which needs no root.
UV := $(or $(shell command -v uv),.uv/bin/uv)
RUN := $(UV) run --locked

.PHONY: demo ui team postgres chromium test test-ollama lint bench bench-panel bench-services models accuracy speed cold-start stop

demo: $(UV)
	@$(RUN) --no-dev surestep demo

ui: $(UV)
	@$(RUN) --no-dev --extra ui --extra documents surestep ui --config examples/office --trust

team: $(UV)
	@$(RUN) --no-dev python examples/team/run.py

postgres: $(UV)
	$(RUN) python tests/postgres.py

chromium: $(UV)
	command -v chromium || { apt-get update -q && apt-get install -qy chromium; } \
		|| $(RUN) playwright install chromium

test: postgres chromium
	$(RUN) --group bench pytest -q -n 3 --dist worksteal

test-ollama: $(UV)
	command -v ollama || SURESTEP_HOME=.ollama $(RUN) python -c \
		'from surestep.models.local.ollama_install import install; install()'
	$(RUN) pytest -q tests/real_ollama

lint: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

bench: $(UV)
	$(RUN) python benchmarks/overhead.py
	$(RUN) python benchmarks/streams.py
	$(RUN) python benchmarks/history.py
	$(RUN) python benchmarks/receipts.py
	$(RUN) python benchmarks/big_table.py
	$(RUN) python benchmarks/tool_sets.py $(SPECS)

bench-panel: $(UV)
	PATH="$$PWD/.uv/bin:$$PATH" $(RUN) python benchmarks/panel_speed.py
	$(RUN) python benchmarks/panel_accuracy.py $(ARGS)

bench-services: postgres
	$(RUN) python benchmarks/serving.py
	$(RUN) python benchmarks/workers.py

models: $(UV)
	$(RUN) python benchmarks/make_models.py $(ARGS)

accuracy: $(UV)
	PATH="$$PWD/.uv/bin:$$PATH" $(RUN) --group bench python benchmarks/accuracy.py $(ARGS)

speed: $(UV)
	$(RUN) --group bench python benchmarks/speed.py $(ARGS)

cold-start: $(UV)
	$(RUN) python benchmarks/cold_start.py $(ARGS)

stop: $(UV)
	@$(RUN) --no-dev surestep stop

.uv/bin/uv:
	python3 -m pip install --quiet --upgrade --target .uv uv \
		|| curl -LsSf https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL=.uv/bin sh
	@test -x $@ || { echo "error: uv could not be installed. See https://docs.astral.sh/uv/"; exit 1; }
