GOLANGCI_VERSION := v2.15.0
GOLANGCI := $(CURDIR)/.cache/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint

.PHONY: help build demo test test-ollama lint compat bench

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-12s %s\n", $$1, $$2 }' Makefile

build: ## Write bin/deepstep
	go build -o bin/deepstep ./cmd/deepstep

demo: ## Audit a small project, pause, and resume in a second process [MODEL=ollama:NAME]
	@go run ./examples/audit $(if $(MODEL),-model '$(MODEL)')

test: ## Run the tests, which need no service
	go test -race ./...

test-ollama: ## Test the Ollama adapter against a real server, started on loopback
	scripts/test-ollama.sh

lint: $(GOLANGCI) ## Run the linters and type checkers (needs Python 3 and Node.js)
	$(GOLANGCI) run ./...
	cd bench && $(GOLANGCI) run ./...
	compat/lint.sh
	bench/lint.sh

compat: ## Compare with Python LangGraph and Deep Agents [CASES=2000 random graphs]
	compat/run.sh $(CASES)

bench: ## Measure beside the peers, and fail on a missed target [QUICK=1]
	cd bench && go run . $(if $(QUICK),-quick)

# Installed apart, so that its requirements stay out of go.mod.
$(GOLANGCI):
	GOBIN=$(dir $@) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
