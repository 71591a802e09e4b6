# Needs Go and make. Narrow a run with variables, as in
#   make test MODULES=. PACKAGES=./cmd/... TESTFLAGS='-run Demo'

MODULES ?= $(shell go work edit -json go.work | sed -n 's/.*"DiskPath": "\([^"]*\)".*/\1/p')
PACKAGES ?= ./...
TESTFLAGS ?=
DEMOFLAGS ?=
TOOLS ?= $(CURDIR)/bin/tools

BUF := github.com/bufbuild/buf/cmd/buf@v1.75.0
CONTROLLER_GEN := sigs.k8s.io/controller-tools/cmd/controller-gen@v0.21.0
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
GOTESTSUM := gotest.tools/gotestsum@v1.13.0
OAPI_CODEGEN := github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0
PROTOC_GEN_GO := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
PROTOC_GEN_GO_GRPC := google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2

export PATH := $(TOOLS):$(PATH)

need = sh .ci/need-tools "$(TOOLS)"

# Runs a command in every module, and fails at the end if it failed in any.
in-modules = modules='$(MODULES)'; failed=; \
	for module in $${modules:?go.work gave none: is Go installed?}; do \
		echo "==> $@ $$module"; (cd "$$module" && $(1)) || failed="$$failed $$module"; \
	done; \
	[ -z "$$failed" ] || { echo "$@ failed in:$$failed" >&2; exit 1; }

.PHONY: help demo build test lint generate check-generated generators

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' Makefile

demo: ## Run the oracle against a simulated TrueNAS and Omni
	go build -o bin/headroom ./cmd/headroom
	bin/headroom demo $(DEMOFLAGS)

build: ## Compile every module, and put the programs in bin/
	@$(call in-modules,go build $(PACKAGES) && \
		programs=$$(go list -f '{{if eq .Name "main"}}{{.ImportPath}}{{end}}' $(PACKAGES)) && \
		{ [ -z "$$programs" ] || go build -o "$(CURDIR)/bin/" $$programs; })

test: ## Run the tests, and list the skipped ones with their reasons
	@$(need) $(GOTESTSUM)
	@$(call in-modules,gotestsum --format pkgname --format-hide-empty-pkg -- -timeout 20m $(PACKAGES) $(TESTFLAGS))

lint: ## Run golangci-lint
	@$(need) $(GOLANGCI_LINT)
	@$(call in-modules,golangci-lint run $(PACKAGES))

generate: generators ## Regenerate code from the OpenAPI and protobuf files
	@$(call in-modules,go generate $(PACKAGES))

check-generated: generators ## Fail if generated code is not current; changes nothing
	@sh .ci/check-generated $(MODULES)

generators:
	@$(need) $(BUF) $(CONTROLLER_GEN) $(OAPI_CODEGEN) $(PROTOC_GEN_GO) $(PROTOC_GEN_GO_GRPC)
