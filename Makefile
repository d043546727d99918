# Every target sets up the tools that it needs, in $(OARLOCK_TOOLS). Only test-node needs root.

OARLOCK_TOOLS ?= .tools
TARGET_DIR ?= target
# More arguments for cargo in the root workspace.
HOST_CARGO_FLAGS ?=
# See scripts/bench.
BENCH_FLAGS ?=
# For each target of `make fuzz`.
FUZZ_SECONDS ?= 120
FUZZ_TARGETS ?= $(notdir $(wildcard fuzz/seeds/*))

absolute = $(if $(filter /%,$(firstword $(1))),$(1),$(CURDIR)/$(1))
override OARLOCK_TOOLS := $(call absolute,$(OARLOCK_TOOLS))
override TARGET_DIR := $(call absolute,$(TARGET_DIR))
export OARLOCK_TOOLS TARGET_DIR HOST_CARGO_FLAGS
export PATH := $(OARLOCK_TOOLS)/bin:$(PATH)

# One profile and one set of features for build, test and clippy, so that dependencies compile once.
host_cargo = CARGO_TARGET_DIR="$$TARGET_DIR/host" cargo $(1) --release --workspace --locked $(HOST_CARGO_FLAGS)
plugin_clippy = scripts/plugin-cargo clippy --locked $(1) -- -D warnings

.PHONY: build package demo test test-install test-node bench soak fuzz as-root lint lint-host lint-others host test-guests cluster-tools
.NOTPARALLEL:

build: host
	@scripts/tools wasm-target
	scripts/dist plugins

package: build
	scripts/dist archive

demo: build test-guests cluster-tools
	@scripts/demo

test: build test-guests cluster-tools
	@scripts/tools cloud-init ignition-validate etcdctl oras cosign docker-registry openssl helm promtool node npm
	scripts/tests/tools
	scripts/demo
	scripts/plugin-cargo test --workspace --locked
	$(call host_cargo,test)
ifneq ($(OARLOCK_UPSTREAM),)
	$(call host_cargo,test) --test e2e -- --ignored upstream
endif

# Installs the last commit as users do.
test-install: package cluster-tools
	scripts/tests/install

# Tests on a one-node cluster with real pods.
test-node: as-root build test-guests
	$(call host_cargo,test) --test e2e --no-run
	tests/node/run env $(call host_cargo,test) --offline --test e2e -- --ignored node::

# Half an hour, on a quiet machine. CI runs it with --toy.
bench: build test-guests
	$(call host_cargo,build) --bins
	scripts/bench $(BENCH_FLAGS)

# Ten minutes, so CI does not run it.
soak: build test-guests cluster-tools
	$(call host_cargo,test) --test e2e -- --ignored --nocapture soak::

# CI does not run it. It needs a C++ compiler. An input that fails is left in fuzz/artifacts/.
fuzz:
	@scripts/tools cargo-fuzz
	for target in $(FUZZ_TARGETS); do \
		mkdir -p fuzz/corpus/$$target && \
		cargo fuzz run --sanitizer none --codegen-units 16 --target-dir "$$TARGET_DIR/fuzz" $$target \
			fuzz/corpus/$$target fuzz/seeds/$$target -- -max_total_time=$(FUZZ_SECONDS) || exit; \
	done

as-root:
	@[ "$$(id -u)" = 0 ] || { echo "make test-node needs root, to run a kubelet in namespaces of its own" >&2; exit 1; }

lint: lint-others lint-host

# CI leaves it out, since it compiles the root workspace with clippy.
lint-host:
	@scripts/tools protoc
	$(call host_cargo,clippy) --all-targets -- -D warnings

lint-others:
	@scripts/tools shellcheck wasm-target helm go
	cargo fmt --all --check
	scripts/plugin-cargo fmt --all --check
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	rustfmt --edition 2024 --check scripts/tests/*.rs
	grep -rlE '^#(!.*sh$$| shellcheck shell=)' .ci scripts tests | xargs shellcheck --external-sources
	scripts/lint-python
	scripts/lint-go
	helm lint --strict deploy/oarlock
	@scripts/tools biome tsc
	cd plugins/typescript && biome ci --error-on-warnings && tsc
	$(call plugin_clippy,--workspace --all-targets)
	$(call plugin_clippy,--workspace --target wasm32-unknown-unknown)
	K8S_OPENAPI_ENABLED_VERSION=1.34 $(call plugin_clippy,--package oarlock-sdk --all-targets --features k8s-openapi-0_29)
	cargo clippy --manifest-path fuzz/Cargo.toml --target-dir "$$TARGET_DIR/fuzz" --locked --no-default-features -- -D warnings

host:
	@scripts/tools protoc
	$(call host_cargo,build) --bin oarlock
	scripts/dist host

test-guests: host
	@scripts/tools wasm-target
	scripts/dist test-guests

cluster-tools:
	@scripts/tools etcd kube-apiserver kubectl
