//go:build replicated

// Package replicated_test runs the rehearsal's scenarios on two replicas of the official image. It needs Docker.
package replicated_test

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/network"
	"github.com/testcontainers/testcontainers-go/wait"

	"orchestrate/pkg/ch"
)

var version = flag.String("clickhouse", "26.3", "the `tag` of the clickhouse/clickhouse-server image")

const (
	user       = "tester"
	nativePort = "9000/tcp"
	startLimit = 3 * time.Minute
)

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// replica is one server, reached through its published port.
type replica struct {
	*ch.Conn
	dsn string
}

// startCluster starts two replicas, of which the first also runs Keeper.
func startCluster(t *testing.T) []replica {
	lan := must(network.New(t.Context()))(t)
	testcontainers.CleanupNetwork(t, lan)
	password := rand.Text()
	var replicas []replica
	for i, configs := range [][]string{{"server.xml", "keeper.xml"}, {"server.xml"}} {
		name := fmt.Sprintf("replica%d", i+1)
		var files []testcontainers.ContainerFile
		for _, config := range configs {
			files = append(files, testcontainers.ContainerFile{
				HostFilePath: "testdata/" + config, ContainerFilePath: "/etc/clickhouse-server/config.d/" + config, FileMode: 0o644,
			})
		}
		container, err := testcontainers.Run(t.Context(), "clickhouse/clickhouse-server:"+*version,
			network.WithNetwork([]string{name}, lan),
			testcontainers.WithFiles(files...),
			testcontainers.WithEnv(map[string]string{"REPLICA": name, "CLICKHOUSE_USER": user, "CLICKHOUSE_PASSWORD": password}),
			testcontainers.WithExposedPorts(nativePort, "8123/tcp"),
			testcontainers.WithWaitStrategyAndDeadline(startLimit, wait.ForHTTP("/ping").WithPort("8123/tcp").WithStartupTimeout(startLimit)))
		testcontainers.CleanupContainer(t, container)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { logErrors(t, name, container) })
		dsn := fmt.Sprintf("clickhouse://%s:%s@%s/default", user, password, must(container.PortEndpoint(t.Context(), nativePort, ""))(t))
		conn := must(ch.Dial(t.Context(), dsn, ch.Options{Tag: "test"}))(t)
		t.Cleanup(conn.Close)
		replicas = append(replicas, replica{conn, dsn})
	}
	// The first replica started before the second one's name resolved.
	replicas[0].exec(t, "SYSTEM DROP DNS CACHE", "SYSTEM RELOAD CONFIG")
	replicas[0].exec(t, "CREATE DATABASE ready ON CLUSTER '{cluster}'")
	return replicas
}

func (r replica) exec(t *testing.T, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if err := r.Exec(t.Context(), statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

// logErrors shows the end of a server's error log after a failure.
func logErrors(t *testing.T, name string, container testcontainers.Container) {
	if !t.Failed() {
		return
	}
	_, out, err := container.Exec(context.Background(), []string{"tail", "-n", "100", "/var/log/clickhouse-server/clickhouse-server.err.log"})
	if err == nil {
		text, _ := io.ReadAll(out)
		t.Logf("%s:\n%s", name, text)
	}
}
