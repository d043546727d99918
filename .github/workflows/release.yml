name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # CI tests a host that is barely optimised, and no upgrade.
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        target: [test-optimised, test-upgrade, package]
    container:
      image: rust:1.95-bookworm
      options: --privileged
    steps:
      - name: Install the system's packages
        run: apt-get update && apt-get install --yes --no-install-recommends python3-venv
      - uses: actions/checkout@v4
        with:
          # The upgrade starts from the commit of the last release.
          fetch-depth: 0
      - name: Check that the version is frozen
        if: github.ref_type == 'tag'
        run: test -d "tests/released/${GITHUB_REF_NAME#v}"
      - name: Let git read the checkout
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Install Rust's components
        run: rustup component add clippy rustfmt && rustup target add wasm32-wasip1
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: make ${{ matrix.target }}
      - if: matrix.target == 'package'
        uses: actions/upload-artifact@v4
        with:
          name: archive
          path: dist/oarlock-*.tar.gz

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: write
      packages: write
      # For keyless signatures.
      id-token: write
    env:
      REPOSITORY: ${{ vars.RELEASE_REPOSITORY }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: archive
          path: dist
      - name: Unpack the archive
        run: tar -xzf dist/oarlock-*.tar.gz -C dist --strip-components 1
      - name: Check the tag and the settings
        run: |
          : "${REPOSITORY:?set the variable RELEASE_REPOSITORY}"
          test "$(dist/oarlock --version)" = "oarlock ${GITHUB_REF_NAME#v}"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: scripts/tools cosign helm oras
      - name: Log in to the registry
        env:
          LOGIN: ${{ vars.REGISTRY_USER || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: printenv PASSWORD | docker login "${REPOSITORY%%/*}" --username "$LOGIN" --password-stdin
      - name: Build and push the image
        run: docker build --push --tag "$REPOSITORY/oarlock:${GITHUB_REF_NAME#v}" .
      - name: Publish the chart and the modules, and sign everything
        run: scripts/release "$REPOSITORY" >dist/references.txt
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: >-
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes "CHANGELOG.md has the changes and the upgrade steps."
          dist/oarlock-*.tar.gz dist/SHA256SUMS* dist/references.txt
