# Every target sets up the tools that it needs, in $(OARLOCK_TOOLS). Only test-node and test-upgrade need root.

OARLOCK_TOOLS ?= .tools
TARGET_DIR ?= target
# More arguments for cargo in the root workspace.
HOST_CARGO_FLAGS ?=
# If set, our own crates get overflow checks and debug assertions. The targets that test set it.
WITH_CHECKS ?=
# Cargo's profile for the host, and the one that `make optimised` takes in its place.
PROFILE ?= release
OPTIMISED_PROFILE ?= dist
# The commit that `make test-upgrade` starts from.
LAST_RELEASE ?= c6f77ca
# See scripts/bench.
BENCH_FLAGS ?=
# For each target of `make fuzz`.
FUZZ_SECONDS ?= 120
FUZZ_TARGETS ?= $(notdir $(wildcard fuzz/seeds/*))

absolute = $(if $(filter /%,$(firstword $(1))),$(1),$(CURDIR)/$(1))
override OARLOCK_TOOLS := $(call absolute,$(OARLOCK_TOOLS))
override TARGET_DIR := $(call absolute,$(TARGET_DIR))
export OARLOCK_TOOLS TARGET_DIR HOST_CARGO_FLAGS WITH_CHECKS PROFILE OPTIMISED_PROFILE
export PATH := $(OARLOCK_TOOLS)/bin:$(PATH)

# One profile and one set of features for build, test and clippy, so that dependencies compile once. Tests turn
# on tokio's test-util, so the build that they run has it too.
host_cargo = CARGO_TARGET_DIR="$$TARGET_DIR/host" cargo $(1) --profile $(PROFILE) --workspace --locked $(HOST_CARGO_FLAGS) \
	$(if $(WITH_CHECKS),--config scripts/checks.toml --features tokio/test-util)
fuzz_cargo = cargo $(1) --manifest-path fuzz/Cargo.toml --target-dir "$$TARGET_DIR/fuzz" --locked --no-default-features
plugin_clippy = scripts/plugin-cargo clippy --locked $(1) -- -D warnings
cargo_deny = for workspace in . plugins fuzz; do \
	cargo deny --manifest-path $$workspace/Cargo.toml --locked check --config deny.toml $(1) || exit; \
	done

# Usage: $(call ignored_tests,FILTER[,WRAPPER[,FLAGS]])
# Runs the ignored end-to-end tests that match. Cargo would succeed if none did.
define ignored_tests
$(call host_cargo,test) --test e2e -- --ignored --list $(1) | grep ': test$$' >/dev/null || \
	{ echo "found no ignored test that matches $(1)" >&2; exit 1; }
$(2) $(call host_cargo,test) --offline --test e2e -- --ignored $(3) $(1)
endef

.PHONY: build optimised package demo test test-optimised test-install test-node test-upgrade test-seeds bench soak fuzz docs advisories
.PHONY: lint lint-host lint-others as-root host test-guests cluster-tools test-tools benchmark-programs
.NOTPARALLEL:

# dist/ holds either kind of build, and make runs a prerequisite only once. So a target that depends on the kind runs
# $(MAKE) build itself.
test test-node test-upgrade soak docs: WITH_CHECKS = 1

build: host
	@scripts/tools wasm-target
	scripts/dist plugins

# For the image and the archive. It takes much longer to compile.
optimised:
	$(MAKE) build PROFILE=$(OPTIMISED_PROFILE)

package: optimised
	scripts/dist archive

demo: build test-guests cluster-tools
	@scripts/demo

test: test-tools test-seeds
	$(MAKE) build test-guests
	scripts/reference --check
	scripts/tests/tools
	scripts/demo
	scripts/plugin-cargo test --workspace --locked
	$(call host_cargo,test)
ifneq ($(OARLOCK_UPSTREAM),)
	$(call ignored_tests,upstream)
endif

# The end-to-end tests, on the host and the plugins as they are released.
test-optimised: test-tools
	$(MAKE) build test-guests PROFILE=$(OPTIMISED_PROFILE)
	$(call host_cargo,test) --test e2e

# Gives each fuzz target its seeds, without libFuzzer.
test-seeds:
	$(call fuzz_cargo,test) --test seeds

# Installs the last commit as users do.
test-install: package cluster-tools
	scripts/tests/install

# Tests on a one-node cluster with real pods. With ON_ETCD_3_5=1, the clusters run that in place of the newest.
test-node: as-root
	$(MAKE) build test-guests
	$(call ignored_tests,node::,tests/node/run env)
	$(call ignored_tests,empty_cluster::manual::,tests/node/run env)

# Builds the last release, runs it on such a cluster, and upgrades it. CI does not run it.
test-upgrade: export OARLOCK_LAST_RELEASE = $(TARGET_DIR)/releases/$(LAST_RELEASE)
test-upgrade: as-root
	tests/node/last-release $(LAST_RELEASE) "$$OARLOCK_LAST_RELEASE"
	$(MAKE) build
	$(call ignored_tests,empty_cluster::upgrade::,tests/node/run env)

# An hour after the build, on a quiet machine. CI runs it with --toy.
bench:
	$(MAKE) build test-guests benchmark-programs PROFILE=$(OPTIMISED_PROFILE)
	PROFILE=$(OPTIMISED_PROFILE) scripts/bench $(BENCH_FLAGS)

# Ten minutes, so CI does not run it.
soak: cluster-tools
	$(MAKE) build test-guests
	$(call ignored_tests,soak::,,--nocapture)

# CI does not run it. It needs a C++ compiler. An input that fails is left in fuzz/artifacts/.
fuzz:
	@scripts/tools cargo-fuzz
	for target in $(FUZZ_TARGETS); do \
		mkdir -p fuzz/corpus/$$target && \
		cargo fuzz run --sanitizer none --codegen-units 16 --target-dir "$$TARGET_DIR/fuzz" $$target \
			fuzz/corpus/$$target fuzz/seeds/$$target -- -max_total_time=$(FUZZ_SECONDS) || exit; \
	done

as-root:
	@[ "$$(id -u)" = 0 ] || { echo "this target needs root, to run a kubelet in namespaces of its own" >&2; exit 1; }

# It uses what `make test` and `make lint` compile.
docs: export RUSTDOCFLAGS = --document-private-items --deny warnings
docs:
	@scripts/tools protoc wasm-target
	RUSTDOC="$$PWD/scripts/rustdoc-from-tests" $(call host_cargo,test) --doc --no-fail-fast
	scripts/plugin-cargo doc --workspace --locked --no-deps --keep-going

# It fetches RustSec's database, so .ci/run leaves it to a workflow of its own.
advisories:
	@scripts/tools cargo-deny
	$(call cargo_deny,advisories)

lint: lint-others lint-host

# CI leaves it out, since it compiles the root workspace with clippy.
lint-host:
	@scripts/tools protoc
	$(call host_cargo,clippy) --all-targets -- -D warnings

lint-others:
	@scripts/tools shellcheck wasm-target helm go cargo-deny
	cargo fmt --all --check
	scripts/plugin-cargo fmt --all --check
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	rustfmt --edition 2024 --check scripts/tests/*.rs
	grep -rlE '^#(!.*sh$$| shellcheck shell=)' .ci scripts tests | xargs shellcheck --external-sources
	$(call cargo_deny,licenses sources)
	scripts/sdk-types --check
	scripts/lint-python
	scripts/lint-go
	helm lint --strict deploy/oarlock
	@scripts/tools biome tsc
	cd plugins/typescript && biome ci --error-on-warnings && tsc
	cd tests/e2e/registry && biome lint --error-on-warnings sigstore.cjs
	$(call plugin_clippy,--workspace --all-targets)
	$(call plugin_clippy,--workspace --target wasm32-wasip1)
	K8S_OPENAPI_ENABLED_VERSION=1.34 $(call plugin_clippy,--package oarlock-sdk --all-targets --features k8s-openapi-0_29)
	$(call fuzz_cargo,clippy) --features targets --all-targets -- -D warnings

host:
	@scripts/tools protoc
	$(call host_cargo,build) --bin oarlock
	scripts/dist host

test-guests: host
	@scripts/tools wasm-target
	scripts/dist test-guests

benchmark-programs:
	$(call host_cargo,build) --bin oarlock-bench --bin kube-rs-peer

test-tools: cluster-tools
	@scripts/tools cloud-init ignition-validate etcdctl oras cosign docker-registry openssl helm promtool node npm
	@scripts/tools prometheus kube-controller-manager go sigstore-mock minio

cluster-tools:
	@scripts/tools etcd kube-apiserver kubectl
