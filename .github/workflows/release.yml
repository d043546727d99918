name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # CI tests a host that is barely optimised, and this the one that users get.
  test-optimised:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    container:
      image: rust:1.95-bookworm
      options: --privileged
    steps:
      - name: Install the system's packages
        run: apt-get update && apt-get install --yes --no-install-recommends python3-venv
      - uses: actions/checkout@v4
      - name: Let git read the checkout
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Install Rust's components
        run: rustup component add clippy rustfmt && rustup target add wasm32-wasip1
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: make test-optimised
