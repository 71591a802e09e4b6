# Needs Go and make. Narrow a run with variables, as in
#   make test MODULES=. PACKAGES=./cmd/... TESTFLAGS='-run Demo'

MODULES ?= $(shell go work edit -json go.work | sed -n 's/.*"DiskPath": "\([^"]*\)".*/\1/p')
PACKAGES ?= ./...
TESTFLAGS ?=
DEMOFLAGS ?=
TOOLS ?= $(CURDIR)/bin/tools
PREFIX ?= $(HOME)/.local
PROGRAMS ?= cmd/headroom adapters/clusterautoscaler/cmd/headroom-cluster-autoscaler adapters/karpenter/cmd/headroom-karpenter
IMAGES ?= dist/images
ARCH ?= amd64
TAG ?= local
REGISTRY ?= ghcr.io/headroom-oracle
DISTFLAGS ?= --snapshot
FUZZTIME ?= 10s

APIDIFF := golang.org/x/exp/cmd/apidiff@v0.0.0-20261113113407-e3970619a1a4
BUF := github.com/bufbuild/buf/cmd/buf@v1.75.0
CONTROLLER_GEN := sigs.k8s.io/controller-tools/cmd/controller-gen@v0.21.0
CRANE := github.com/google/go-containerregistry/cmd/crane@v0.22.1
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
GORELEASER := github.com/goreleaser/goreleaser/v2@v2.17.0
GOTESTSUM := gotest.tools/gotestsum@v1.13.0
GOVERTER := github.com/jmattheis/goverter/cmd/goverter@v1.11.1
OAPI_CODEGEN := github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0
OASDIFF := github.com/oasdiff/oasdiff@v1.39.0
PROTOC_GEN_GO := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
PROTOC_GEN_GO_GRPC := google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2

# Omni's client brings in kustomize. Its plugins, which nothing here loads, make every link several times slower.
export GOFLAGS := $(shell go env GOFLAGS) -tags=kustomize_disable_go_plugin_support
export PATH := $(TOOLS):$(PATH)

need = sh .ci/need-tools "$(TOOLS)"

static-build = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w'
# These tests mostly wait, so more run at once than there are cores.
patient = -timeout 40m -parallel 5

# Runs a command in every module, and fails at the end if it failed in any.
in-modules = modules='$(MODULES)'; failed=; \
	for module in $${modules:?go.work gave none: is Go installed?}; do \
		echo "==> $@ $$module"; (cd "$$module" && $(1)) || failed="$$failed $$module"; \
	done; \
	[ -z "$$failed" ] || { echo "$@ failed in:$$failed" >&2; exit 1; }

.PHONY: help demo build install nas images charts publish dist test e2e-cluster-autoscaler e2e-karpenter e2e-one-box faults bench \
	lint check-page generate check-generated check-api generators test-programs

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  make %-23s %s\n", $$1, $$2}' Makefile

demo: ## Run the oracle against a simulated TrueNAS and Omni
	go build -o bin/headroom ./cmd/headroom
	bin/headroom demo $(DEMOFLAGS)

build: ## Compile every module, and put the programs in bin/
	@$(call in-modules,go build -o /dev/null $(PACKAGES) && \
		programs=$$(go list -f '{{if eq .Name "main"}}{{.ImportPath}}{{end}}' $(PACKAGES)) && \
		{ [ -z "$$programs" ] || go build -o "$(CURDIR)/bin/" $$programs; })

install: ## Put the three programs in PREFIX/bin
	$(static-build) -o "$(patsubst ~/%,$(HOME)/%,$(PREFIX))/bin/" $(addprefix ./,$(PROGRAMS))

nas: ## Pack the TrueNAS app's two programs for ARCH into dist/headroom-nas.tar.gz
	rm -rf dist/headroom
	GOOS=linux GOARCH=$(ARCH) $(static-build) -o dist/headroom/bin/ ./cmd/headroom ./adapters/karpenter/cmd/headroom-karpenter
	chmod -R 755 dist/headroom
	COPYFILE_DISABLE=1 tar -C dist -czf dist/headroom-nas.tar.gz headroom

images: ## Build container images for ARCH as archives in dist/images; needs no Docker
	GOOS=linux GOARCH=$(ARCH) $(static-build) -o bin/linux-$(ARCH)/ $(addprefix ./,$(PROGRAMS))
	mkdir -p "$(IMAGES)"
	for name in $(notdir $(PROGRAMS)); do \
		go run ./deploy/images bin/linux-$(ARCH)/$$name $$name:$(TAG) "$(IMAGES)/$$name.tar" || exit; \
	done

charts: ## Pack the charts of the release TAG into dist/charts, with REGISTRY's images as their defaults
	sh .ci/package-charts "$(REGISTRY)" "$(TAG)" dist/charts

publish: charts ## Push the images and charts of the release TAG to REGISTRY
	@command -v crane >/dev/null || $(need) $(CRANE)
	for arch in amd64 arm64; do $(MAKE) images ARCH=$$arch IMAGES=dist/images-$$arch || exit; done
	sh .ci/publish "$(REGISTRY)" "$(TAG)" dist

dist: ## Build archives for Linux and macOS, with checksums, in dist/
	@command -v goreleaser >/dev/null || $(need) $(GORELEASER)
	env goreleaser release --clean --timeout 2h $(DISTFLAGS)

# Go's cache of results is off, since it does not notice changes to the programs that tests build and start.
test: test-programs ## Run the tests, and list the skipped ones with their reasons
	@$(need) $(GOTESTSUM)
	@$(call in-modules,gotestsum --format pkgname --format-hide-empty-pkg -- -count 1 $(patient) $(PACKAGES) $(TESTFLAGS))

e2e-cluster-autoscaler: test-programs ## Run its scenarios; CLUSTER_AUTOSCALER_BIN names the real one
	go test ./test/e2e -v -count 1 $(patient) -run 'Autoscaler|Adapter' $(TESTFLAGS)

e2e-karpenter: test-programs ## Run its scenarios
	go test ./test/e2e -v -count 1 $(patient) -run Karpenter $(TESTFLAGS)

e2e-one-box: test-programs ## Run the folder that init writes, with two clusters
	go test ./test/e2e -v -count 1 $(patient) -run OneBox $(TESTFLAGS)

faults: test-programs ## Simulate a million steps, kill the oracle 200 times, soak and fuzz
	go test ./oracle/internal/faults -v -count 1 $(patient) -steps 1000000 -mutations $(TESTFLAGS)
	go test ./test/faults -v -count 1 $(patient) -kills 200 -soak 20
	for target in config:Config source/classes:ProviderData source/classes:ClassFile source/truenas:Replies apitest:Requests; do \
		go test ./oracle/internal/$${target%:*} -run '^$$' -fuzz "Fuzz$${target#*:}" -fuzztime $(FUZZTIME) || exit; \
	done

bench: ## Measure speed and memory; see docs/benchmarks.md
	go test ./test/bench -v -run '^$$' -bench . -benchtime 1x $(patient)
	go test ./test/e2e -run '^$$' -bench . -benchtime 80x -count 5
	go test ./test/page -run '^$$' -bench . -benchtime 1x
	go test -p 1 ./oracle/internal/ledger ./oracle/internal/bench -run '^$$' -bench . -benchtime 1x

test-programs:
	@sh .ci/need-programs "$(TOOLS)"

lint: ## Run golangci-lint
	@$(need) $(GOLANGCI_LINT)
	@$(call in-modules,golangci-lint run $(PACKAGES))

check-page: ## Check the types of the page's scripts, and that its copy of lit-html is npm's
	@sh .ci/need-programs "$(TOOLS)" page
	cd oracle/internal/web && npm run --silent check

generate: generators ## Regenerate code from the OpenAPI and protobuf files, the snapshot's converters and the charts' schemas
	@$(call in-modules,go generate $(PACKAGES))

check-generated: generators ## Fail if generated code is not current; changes nothing
	@sh .ci/check-generated $(MODULES)

check-api: ## Fail if the protobuf, OpenAPI or Go API breaks that of a release
	@$(need) $(APIDIFF) $(BUF) $(OASDIFF)
	@sh .ci/check-api

generators:
	@$(need) $(BUF) $(CONTROLLER_GEN) $(GOVERTER) $(OAPI_CODEGEN) $(PROTOC_GEN_GO) $(PROTOC_GEN_GO_GRPC)
