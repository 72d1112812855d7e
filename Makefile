GOLANGCI_VERSION := v2.12.2
GOLANGCI ?= $(CURDIR)/.cache/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint

# Recipes read these from the environment, so that neither make nor the shell takes a
# value for code. MODEL_SPEC is PROVIDER:NAME, where a bare name is Ollama's.
override MODEL := $(value MODEL)
PROVIDERS := ollama ollabridge openai anthropic openrouter gateway
MODEL_SPEC := $(if $(MODEL),$(if $(filter $(addsuffix :%,$(PROVIDERS)),$(MODEL)),,ollama:)$(MODEL))
export MODEL MODEL_SPEC

# -trimpath keeps this machine's paths out of the archive, but compiles every dependency anew.
DIST ?= dist
DIST_FLAGS ?= -trimpath '-ldflags=-s -w'

API_TEST := go test -tags integration -count 1 -run '^TestRecordOf' ./internal/apirecord ./internal/cli ./server/internal/routerecord

.PHONY: help build dist api demo test test-api test-install test-nocgo test-ollama test-integration test-cluster lint lint-go lint-scripts compat bench bench-server bench-cluster temporal-on-path eval

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-17s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Write bin/deepstep
	go build -buildvcs=auto -o bin/deepstep ./cmd/deepstep

dist: ## Write an archive of the command, with licences and checksums, to dist/
	scripts/dist.sh "$(DIST)" $(DIST_FLAGS)

api: ## Record additions to the library, the command and the routes in api/ [FORCE=1 to break a promise]
	$(API_TEST) -record=$(if $(filter 1,$(FORCE)),force,add)

demo: ## Audit a small project, pause, and resume in a second process [MODEL=NAME]
	@go run ./examples/audit -model "$$MODEL_SPEC"

test: ## Run the tests, which need no service
	go test -race ./...

test-api: ## Fail if the library, the command or the routes differ from the records in api/
	$(API_TEST)

test-install: ## Install in the three ways of docs/install.md, and run an agent with each
	go test -tags integration -count 1 -timeout 30m ./internal/install

test-nocgo: ## Build the engine and the agents without cgo, and type-check them for macOS and Windows
	scripts/test-nocgo.sh

test-ollama: ## Test the Ollama adapter against a real server, started on loopback
	scripts/test-ollama.sh

test-integration: ## Test against bubblewrap, BusyBox, a real MCP server, OllaBridge and Chromium (needs Python 3 and Node.js)
	go test -tags integration ./prebuilt/deepagent/backend/shell ./prebuilt/deepagent/backend/sandbox
	scripts/test-mcp.sh
	scripts/test-ollabridge.sh
	compat/inspector/run.sh

test-cluster: temporal-on-path ## Break a deployment on PostgreSQL and Temporal (needs both, Python 3 and Node.js)
	go test -tags integration ./checkpoint/postgres ./store/postgres ./server/postgres ./server/temporal ./internal/released
	go test -tags integration -run TestCluster ./cmd/deepstep
	go test -tags integration -count 1 -v ./internal/cluster

temporal-on-path:
	@command -v temporal >/dev/null || { echo "temporal is not on PATH: install Temporal's command line, such as conda-forge's temporalio-cli" >&2; exit 1; }

lint: lint-go lint-scripts ## Run the linters and type checkers (needs Python 3 and Node.js)

lint-go: $(GOLANGCI)
	$(GOLANGCI) run ./...
	cd bench && $(GOLANGCI) run ./...

lint-scripts:
	compat/lint.sh
	bench/lint.sh
	scripts/lint-inspector.sh

compat: ## Check against LangGraph, Deep Agents and their clients [CASES=2000 random graphs]
	compat/run.sh $(CASES)

bench: ## Measure beside the peers, and fail on a missed target [QUICK=1]
	cd bench && go run . $(if $(QUICK),-quick)

bench-server: ## Hold 1,000 streaming runs open on a server, and fail on a lost event or 300 MiB
	cd bench && go run ./load

bench-cluster: temporal-on-path ## Measure 1, 2 and 4 workers and a takeover, and fail on a missed target
	go test -tags integration -run '^$$' -bench . -benchtime 1x ./internal/cluster

eval: ## Give twenty agent tasks to a real model, in four harnesses: MODEL=NAME [FLAGS=-h]
	@eval/run.sh "$$MODEL_SPEC" $(FLAGS)

# Installed apart, so that its requirements stay out of go.mod.
$(GOLANGCI):
	GOBIN=$(dir $@) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

include examples/lab/lab.mk
