SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.NOTPARALLEL:
.PHONY: help up demo down check e2e test format generate bench order soak test-zfs package try-package

FALCON_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/falcon
SEEDS ?= 100000
export FALCON_CACHE
export PATH := $(PATH):$(FALCON_CACHE)/lint/bin

SANDBOX := e2e/sandbox
LINTERS := $(FALCON_CACHE)/lint/bin
TARGET := $(or $(CARGO_TARGET_DIR),target)
SHELL_SCRIPTS := .ci/run charts/falcon/files/test.sh e2e/alerts/check.sh $(wildcard $(SANDBOX)/*.sh $(SANDBOX)/node/*.sh $(SANDBOX)/bin/* packaging/*.sh)
SHELL_SCRIPTS += $(wildcard e2e/zfs/*.sh e2e/zfs/guest/init e2e/zfs/guest/*.sh e2e/zfs/guest/checks/*)
DASHBOARDS := npm --silent --prefix tools/dashboards
WEB_PACKAGES := web/node_modules/.package-lock.json
WEB := web/dist/index.html
WEB_SOURCES := $(shell find web/src web/public proto -name gen -prune -o -type f -print) \
	web/index.html web/vite.config.js web/buf.gen.yaml

help: ## List these targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile | expand -t 13

demo: up ## Start the sandbox and serve a mirror from it
	@$(SANDBOX)/demo.sh

up: $(WEB) ## Start the sandbox, or update Falcon in it; PROFILE=dev|release
	@$(SANDBOX)/up.sh

down: ## Stop the sandbox and delete its data
	@$(SANDBOX)/down.sh

test: check e2e ## Run check, then e2e

check: $(WEB_PACKAGES) ## Lint, and run the tests that need no cluster or root
	@$(SANDBOX)/install.sh lint
	cargo fmt --all --check
	$(LINTERS)/shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_SCRIPTS)
	$(LINTERS)/actionlint -shellcheck $(LINTERS)/shellcheck .github/workflows/*.yaml
	packaging/version.sh >/dev/null
	$(LINTERS)/helm lint --strict --quiet charts/falcon --values $(SANDBOX)/values.yaml
	PATH=$(LINTERS):$(FALCON_CACHE)/prometheus/usr/bin:$$PATH e2e/alerts/check.sh
	$(FALCON_CACHE)/grpc/bin/buf lint proto
	$(DASHBOARDS) ci && $(DASHBOARDS) run check
	npm --prefix web run --silent check
	cargo clippy --workspace --all-targets -- -D warnings
	cargo nextest run --workspace --no-fail-fast -E 'not binary(e2e)'
	cargo test --workspace --doc

e2e: demo ## Run the end-to-end tests in the sandbox; ONLY=<part of a name>|browser
ifneq ($(ONLY),browser)
	source .sandbox/env && cargo test --workspace --test e2e -- $(ONLY)
endif
ifeq ($(filter-out browser,$(ONLY)),)
	@$(SANDBOX)/install.sh browser
	source .sandbox/env && npm --prefix web run --silent e2e
endif

test-zfs: ## Check zfs-agent and the inspection against real ZFS in a virtual machine
	e2e/zfs/vm.sh test.sh $(TARGET)/zfs-vm zfs-agent falcon-toolbox

format: $(WEB_PACKAGES) ## Format the code
	cargo fmt --all
	npm --prefix web run --silent format

generate: ## Write the CRDs, the dashboards and docs/reference.md
	cargo build --workspace --bin falcon-generate
	$(TARGET)/debug/falcon-generate
	$(DASHBOARDS) ci && $(DASHBOARDS) run generate

package: $(WEB) ## Write the images, the chart and falconctl to dist/; PROFILE=release|dev
	@packaging/package.sh

try-package: ## Serve a mirror in the running sandbox from dist/ alone
	@packaging/try.sh

bench: $(WEB) ## Measure release builds in the sandbox; ONLY=<row>
	@$(SANDBOX)/install.sh browser
	@PROFILE=release $(SANDBOX)/up.sh
	cargo build --release --workspace --bin falcon-bench
	source .sandbox/env && $(TARGET)/release/falcon-bench $(ONLY)

order: $(WEB) ## Record which functions the services call, for the linker; needs valgrind
	@PROFILE=release $(SANDBOX)/up.sh
	@$(SANDBOX)/order.sh

soak: ## Run the simulation over many seeds; SEEDS=<count>
	FALCON_SEEDS=$(SEEDS) cargo test --workspace --test simulation -- --nocapture

$(WEB_PACKAGES): web/package-lock.json
	@command -v npm >/dev/null || { echo "npm is missing: install Node.js 20.19 or later" >&2; exit 1; }
	npm --prefix web ci --ignore-scripts --no-audit --no-fund

$(WEB): $(WEB_PACKAGES) $(WEB_SOURCES)
	npm --prefix web run --silent build
