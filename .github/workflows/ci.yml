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
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - name: Cache the ClickHouse engine and the linter
        uses: actions/cache@v6
        with:
          path: ~/.cache/orchestrate
          key: tools-${{ runner.os }}-${{ hashFiles('pkg/sandbox/download.go', '.ci/run') }}
      - run: .ci/run
