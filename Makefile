# Every target sets up the tools that it needs, in $(OARLOCK_TOOLS) and without root.

OARLOCK_TOOLS ?= .tools
TARGET_DIR ?= target
# More arguments for cargo in the root workspace.
HOST_CARGO_FLAGS ?=

absolute = $(if $(filter /%,$(firstword $(1))),$(1),$(CURDIR)/$(1))
override OARLOCK_TOOLS := $(call absolute,$(OARLOCK_TOOLS))
override TARGET_DIR := $(call absolute,$(TARGET_DIR))
export OARLOCK_TOOLS TARGET_DIR
export PATH := $(OARLOCK_TOOLS)/bin:$(PATH)

# One profile and one set of features for build, test and clippy, so that dependencies compile once.
host_cargo = CARGO_TARGET_DIR="$$TARGET_DIR/host" cargo $(1) --release --workspace --locked $(HOST_CARGO_FLAGS)
plugin_clippy = scripts/plugin-cargo clippy --locked $(1) -- -D warnings

.PHONY: build demo test lint host test-guests cluster-tools
.NOTPARALLEL:

build: host
	@scripts/tools wasm-target
	scripts/dist plugins

demo: build test-guests cluster-tools
	@scripts/demo

test: build test-guests cluster-tools
	@scripts/tools cloud-init ignition-validate etcdctl oras cosign docker-registry openssl
	scripts/tests/tools
	scripts/demo
	scripts/plugin-cargo test --workspace --locked
	$(call host_cargo,test)
ifneq ($(OARLOCK_UPSTREAM),)
	$(call host_cargo,test) --test e2e -- --ignored upstream
endif

lint:
	@scripts/tools protoc shellcheck wasm-target
	cargo fmt --all --check
	scripts/plugin-cargo fmt --all --check
	rustfmt --edition 2024 --check scripts/tests/*.rs
	grep -rlE '^#(!.*sh$$| shellcheck shell=)' .ci scripts tests | xargs shellcheck --external-sources
	$(call plugin_clippy,--workspace --all-targets)
	$(call plugin_clippy,--workspace --target wasm32-unknown-unknown)
	K8S_OPENAPI_ENABLED_VERSION=1.34 $(call plugin_clippy,--package oarlock-sdk --all-targets --features k8s-openapi-0_29)
	$(call host_cargo,clippy) --all-targets -- -D warnings

host:
	@scripts/tools protoc
	$(call host_cargo,build)
	scripts/dist host

test-guests: host
	@scripts/tools wasm-target
	scripts/dist test-guests

cluster-tools:
	@scripts/tools etcd kube-apiserver kubectl
