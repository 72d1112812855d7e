# The lab's targets, which the top Makefile includes. See docs/lab.md.

# As MODEL is, this is passed through the environment.
override QUESTION := $(value QUESTION)
export QUESTION

LAB = @bin/lab $@ -model "$$MODEL"
RESEARCH = $(LAB) -question "$$QUESTION"

.PHONY: setup env model doctor shallow deep toolbox observed ollabridge advanced bin/lab

setup: ## Lab: check for what is needed, and build the programs
	@examples/lab/setup.sh

env: ## Lab: copy .env.example to .env, unless you have one
	@if [ -e .env ] || [ -L .env ]; then echo "Kept your .env. The settings are listed in .env.example."; \
	else (umask 077; set -C; cat .env.example > .env) && echo "Wrote .env. Next: make model"; fi

model: build bin/lab ## Lab: have Ollama fetch the model of .env [MODEL=NAME, for any lab]
	$(LAB)

doctor: build bin/lab ## Lab: check the GPU, the server, the model and its window
	$(LAB)

shallow: bin/lab ## Lab: research a question in a plain ReAct loop [QUESTION=TEXT]
	$(RESEARCH)

deep: bin/lab ## Lab: research it with a plan, a sub-agent and a report [QUESTION=TEXT]
	$(RESEARCH)

toolbox: bin/lab ## Lab: audit files with the built-in tools, and list the calls
	$(LAB)

observed: bin/lab ## Lab: trace the deep agent, and print or export the spans [QUESTION=TEXT]
	$(RESEARCH)

ollabridge: bin/lab ## Lab: run the deep agent through the OllaBridge gateway [QUESTION=TEXT]
	$(RESEARCH)

advanced: bin/lab ## Lab: add a middleware that times tools and refuses delete, and a profile
	$(LAB)

bin/lab:
	@command -v go >/dev/null || { echo "Go is not installed: run make setup" >&2; exit 1; }
	@go build -o $@ ./examples/lab
