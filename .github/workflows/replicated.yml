name: Replicated

on:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  replicated:
    name: ClickHouse ${{ matrix.clickhouse }}
    runs-on: ubuntu-latest
    timeout-minutes: 70
    strategy:
      fail-fast: false
      matrix:
        clickhouse: ["26.3", "26.8"]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - run: go test -tags replicated ./test/replicated -v -timeout 1h -clickhouse ${{ matrix.clickhouse }}
