version: "3"

set: [errexit, pipefail]

vars:
  VERSION:
    sh: git describe --tags --always --dirty 2>/dev/null || echo dev

tasks:
  build:
    desc: Build bin/orchestrate
    cmds:
      - task: compile
        vars: {TARGET_OS: "{{OS}}", TARGET_ARCH: "{{ARCH}}", OUT: bin/orchestrate}

  # The static tag embeds chdb-host, the only part that needs glibc. It has no effect on macOS.
  compile:
    internal: true
    vars:
      BUILD: GOOS={{.TARGET_OS}} GOARCH={{.TARGET_ARCH}} CGO_ENABLED=0 go build -trimpath
    cmds:
      - defer: rm -f pkg/sandbox/chdb-host
      - '{{.BUILD}} -ldflags "-s -w" -o pkg/sandbox/chdb-host ./cmd/chdb-host'
      - '{{.BUILD}} -ldflags "-s -w -X main.version={{.VERSION}}" -tags static -o {{.OUT}} ./cmd/orchestrate'

  test:
    desc: Run the tests, on a local ClickHouse
    cmd: go test ./... {{.CLI_ARGS}}

  lint:
    desc: Run golangci-lint
    cmd: golangci-lint run {{.CLI_ARGS}}

  ci:
    desc: Run all that CI runs
    cmd: .ci/run

  rehearse:
    desc: Rehearse the traces cutover under live traffic
    cmd: go run ./cmd/orchestrate rehearse plans/traces.yaml {{.CLI_ARGS}}

  bench:
    desc: Run the benchmark
    cmd: go run ./test/bench {{.CLI_ARGS}}

  crash:
    desc: Run the full crash matrix
    cmd: go test ./test/crash -full -timeout 0 {{.CLI_ARGS}}

  test:replicated:
    desc: Run the scenarios on replicated ClickHouse (needs Docker)
    cmd: go test -tags replicated ./test/replicated -timeout 1h {{.CLI_ARGS}}

  race:
    desc: Run the tests under the race detector
    cmd: go test -race -timeout 1h ./... {{.CLI_ARGS}}

  fuzz:
    desc: Run each fuzz target for FUZZTIME (30s unless given)
    cmd: |
      for package in $(go list ./...); do
        for target in $(go test -list '^Fuzz' "$package" | sed -n '/^Fuzz/p'); do
          go test "$package" -run '^$' -fuzz "^$target\$" -fuzztime {{.FUZZTIME | default "30s"}}
        done
      done

  generate:
    desc: Rewrite the generated files
    cmd: go generate ./...

  release:
    desc: Build archives for Linux and macOS, and their checksums, in dist/
    cmds:
      - rm -rf dist
      - for:
          matrix:
            OS: [linux, darwin]
            ARCH: [amd64, arm64]
        task: archive
        vars: {TARGET_OS: "{{.ITEM.OS}}", TARGET_ARCH: "{{.ITEM.ARCH}}"}
      - cd dist && shasum -a 256 *.tar.gz > checksums.txt

  archive:
    internal: true
    vars:
      NAME: orchestrate_{{.VERSION}}_{{.TARGET_OS}}_{{.TARGET_ARCH}}
    cmds:
      - task: compile
        vars: {TARGET_OS: "{{.TARGET_OS}}", TARGET_ARCH: "{{.TARGET_ARCH}}", OUT: "dist/{{.NAME}}/orchestrate"}
      - cp LICENSE README.md CHANGELOG.md dist/{{.NAME}}
      - tar -C dist -czf dist/{{.NAME}}.tar.gz {{.NAME}}
      - rm -r dist/{{.NAME}}
