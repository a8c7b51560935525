PYTHON ?= python3
BIN := .venv/bin
DATA ?= ../shared/data
MODELS ?= benchmark-models
COMPARED := --models smart-reply smart-reply-joint dual-encoder pretrained tfidf bm25 \
	--minutes 3 --cases 1000

# On Linux, PyPI's torch brings several gigabytes of CUDA that training here never uses.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

EDITORS := tests/extension/editors

.PHONY: demo editors test quick lint reference benchmarks pins

demo: .venv/light
	$(BIN)/rejoinder demo

# The editors that the browser extension is tested in. Without npm, those tests skip.
editors: $(if $(shell command -v npm),$(EDITORS)/node_modules/.package-lock.json)

test: .venv/installed editors
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

quick: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile \
		-m "not (slow or browser or postgres or torch or data)"

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Write the generated pages of docs/reference again.
reference: .venv/light
	$(BIN)/python scripts/reference.py

benchmarks: .venv/installed editors
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[benchmarks]"
	$(BIN)/python benchmarks/quality.py $(DATA)
	$(BIN)/python benchmarks/speed.py $(DATA)
	$(BIN)/python benchmarks/answers.py $(DATA)
	$(BIN)/python benchmarks/answers_speed.py $(DATA)
	$(BIN)/python benchmarks/drafts.py $(DATA) $(MODELS)/drafts
	$(BIN)/python benchmarks/templates.py $(DATA)
	$(BIN)/python benchmarks/macros.py $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/pretrained.py $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/summaries.py $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/memn2n.py $(DATA)
	$(BIN)/python benchmarks/keystrokes.py $(DATA)
	$(BIN)/python benchmarks/extension.py $(DATA)
	$(BIN)/python benchmarks/learning.py $(DATA)
	$(BIN)/python benchmarks/load.py $(DATA)
	$(BIN)/python benchmarks/console.py $(DATA) --out $(MODELS)/console
	$(BIN)/python benchmarks/replicas.py
	$(BIN)/python benchmarks/scale.py $(DATA) --out $(MODELS)/scale
	$(BIN)/python benchmarks/metrics.py $(DATA)
	$(BIN)/python benchmarks/compare.py $(DATA) --corpus abcd $(COMPARED)
	$(BIN)/python benchmarks/compare.py $(DATA) --corpus star $(COMPARED)
	$(BIN)/python benchmarks/compare.py $(DATA) --ablation
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/synthetic_gradients.py $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/generators.py $(DATA) --out $(MODELS)
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/search.py $(DATA) --out $(MODELS)
	$(BIN)/pip install --quiet --no-deps dnc==1.1.0
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/dnc.py $(DATA)
	$(BIN)/python benchmarks/importing.py
	$(BIN)/python benchmarks/cleaning.py $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/text_gan.py $(DATA)

# Record the versions in a fresh environment as the new pins.
pins:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

$(EDITORS)/node_modules/.package-lock.json: $(EDITORS)/package-lock.json
	cd $(EDITORS) && npm ci --loglevel error

.venv/light: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed: .venv/light
	$(BIN)/pip install --quiet --constraint constraints.txt --no-deps --retries 0 --timeout 10 \
		--index-url $(TORCH_INDEX) torch || echo "No CPU build at $(TORCH_INDEX); using pip's usual index."
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
