version: "3"

set: [errexit, pipefail]

vars:
  VERSION:
    sh: git describe --tags --always --dirty 2>/dev/null || echo dev
  BUILD: CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version={{.VERSION}}"

tasks:
  build:
    desc: Build bin/orchestrate
    cmd: "{{.BUILD}} -o bin/orchestrate ./cmd/orchestrate"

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
        cmd: |
          name=orchestrate_{{.VERSION}}_{{.ITEM.OS}}_{{.ITEM.ARCH}}
          GOOS={{.ITEM.OS}} GOARCH={{.ITEM.ARCH}} {{.BUILD}} -o "dist/$name/orchestrate" ./cmd/orchestrate
          cp LICENSE README.md CHANGELOG.md "dist/$name"
          tar -C dist -czf "dist/$name.tar.gz" "$name"
          rm -r "dist/$name"
      - cd dist && shasum -a 256 *.tar.gz > checksums.txt
