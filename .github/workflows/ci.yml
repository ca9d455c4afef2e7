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
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Cache the ClickHouse engine and the linter
        uses: actions/cache@v4
        with:
          path: ~/.cache/orchestrate
          key: tools-${{ runner.os }}-${{ hashFiles('pkg/sandbox/download.go', '.ci/run') }}
      - run: .ci/run
