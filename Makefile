# Everything is set up inside .venvs/. It takes only Python 3.11+, make and git.
PYTHON ?= python3
UV := .venvs/uv/bin/uv
PYTEST := -m pytest -q -n 3
FRAMEWORKS := langgraph openai-agents autogen semantic-kernel agent-framework pydantic-ai
EXTRAS_mcp2 := $(FRAMEWORKS) gateway postgres
EXTRAS_mcp1 := $(FRAMEWORKS)
EXTRAS_crewai := crewai
ENVS := mcp2 mcp1 crewai sqlite-server
READY := $(ENVS:%=.venvs/%/ready) .venvs/npm/ready

.PHONY: demo test test-live test-lowest lint bench soak pins setup

demo: .venvs/mcp2/ready
	.venvs/mcp2/bin/python examples/demo.py

test: $(READY)
	.venvs/mcp2/bin/python $(PYTEST) -m "not live" -k "not crewai"
	.venvs/mcp1/bin/python $(PYTEST) -m "sdk and not live" -k "not crewai" --ignore tests/gateway
	.venvs/crewai/bin/python $(PYTEST) -m "not live" -k crewai tests/adapters tests/test_docs.py \
		tests/test_examples.py tests/test_public_api.py

test-live: $(READY)
	.venvs/mcp2/bin/python -m pytest -s -m live -k "not crewai" tests/adapters
	.venvs/crewai/bin/python -m pytest -s -m live -k crewai tests/adapters

# Each set of extras at its own lower bounds, since together they would raise each other's.
test-lowest: $(READY)
	$(call lowest,core,postgres,tests/core tests/files tests/config tests/catalog tests/cli \
		tests/lock tests/guards,opentelemetry-api==1.30.0)
	$(call lowest,mcp2,,tests/core,mcp==2.3.0)
	$(call lowest,gateway,gateway postgres,tests/gateway -k "not fastmcp")
	$(call lowest,frameworks,$(FRAMEWORKS),tests/adapters -k "not crewai",-r requirements/models.in)
	$(call lowest,crewai,crewai,tests/adapters -k crewai)

lowest = $(UV) venv -q --clear --python $(PYTHON) .venvs/lowest-$1 \
	&& $(UV) pip install -q -p .venvs/lowest-$1 --resolution lowest-direct \
		-r pyproject.toml $(2:%=--extra %) \
	&& $(UV) pip install -q -p .venvs/lowest-$1 --compile-bytecode -e . -r requirements/tests.in $4 \
	&& .venvs/lowest-$1/bin/python $(PYTEST) -m "not live" $3

lint: .venvs/mcp2/ready .venvs/crewai/ready
	.venvs/mcp2/bin/ruff check .
	.venvs/mcp2/bin/ruff format --check .
	.venvs/mcp2/bin/mypy --exclude crewai
	.venvs/crewai/bin/mypy --cache-dir .mypy_cache/crewai --follow-imports silent \
		-p mcp_prompts_adapters.crewai

bench: $(READY)
	.venvs/mcp2/bin/python -m benchmarks

soak: .venvs/mcp2/ready
	.venvs/mcp2/bin/python -m benchmarks.soak

setup: $(READY)

pins: $(UV)
	$(foreach env,$(ENVS),$(UV) pip compile -q --upgrade --no-header --no-annotate \
		--python-version 3.11 requirements/$(env).in -o requirements/$(env).txt \
		$(if $(EXTRAS_$(env)),pyproject.toml $(EXTRAS_$(env):%=--extra %)) &&) true

$(UV):
	$(PYTHON) -m venv .venvs/uv
	.venvs/uv/bin/python -m pip install -q uv==0.14.0

.venvs/%/ready: requirements/%.txt pyproject.toml | $(UV)
	$(UV) venv -q --allow-existing --python $(PYTHON) .venvs/$*
	$(UV) pip install -q --compile-bytecode --python .venvs/$* -r $< $(if $(EXTRAS_$*),-e .)
	touch $@

# Without npm, the tests that need Node skip and say so.
.venvs/npm/ready: requirements/package.json
	mkdir -p .venvs/npm && cp $< .venvs/npm/
	if command -v npm >/dev/null; then \
		(cd .venvs/npm && npm install --silent --no-audit --no-fund) && touch $@; fi
