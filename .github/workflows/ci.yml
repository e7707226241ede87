name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    container: debian:bookworm # the linters' versions are this release's
    timeout-minutes: 20
    steps:
      # Without git, the checkout action would fetch an archive, and the released examples come from the history.
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2 # for llama.cpp
        with:
          init-shell: none
      - run: git config --global --add safe.directory '*'
      - run: .ci/run
