name: Advisories

on:
  # An advisory can appear while nothing here changes.
  schedule:
    - cron: "17 5 * * *"
  pull_request:
    paths: ["**/Cargo.lock", deny.toml]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  advisories:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    container:
      image: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: make advisories
