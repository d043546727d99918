name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, make test-node ON_ETCD_3_5=1]
    # The tests use Debian's packages, and the one-node cluster needs root and namespaces.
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
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/oarlock
            ~/.cache/go-build
            /usr/local/cargo/registry
          key: ${{ runner.os }}-${{ runner.arch }}-${{ strategy.job-index }}-${{ hashFiles('**/Cargo.lock', '**/go.sum', 'scripts/tools', '.ci/cargo.toml') }}
      - run: ${{ matrix.command }}
