package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/creack/pty"
)

const (
	loopback = "127.0.0.1"
	// startLimit is far above the usual fraction of a second: a restart loads every part.
	startLimit = 2 * time.Minute
)

// Node is one ClickHouse process. Its methods are safe for concurrent use.
type Node struct {
	// Shard and Replica count from 1, and are the values of the macros of those names.
	Shard, Replica int

	engine            engine
	dir, password     string
	scratch           string
	timezone          string
	tcpPort, httpPort int

	mu   sync.Mutex
	stop func() // nil while the node is down
}

// Addr is the host and port of the native protocol.
func (n *Node) Addr() string { return address(n.tcpPort) }

// HTTPAddr is the host and port of the HTTP interface.
func (n *Node) HTTPAddr() string { return address(n.httpPort) }

// Password is that of every user. Each Start draws a new one.
func (n *Node) Password() string { return n.password }

// DSN connects as Admin over the native protocol.
func (n *Node) DSN(database string) string { return n.DSNAs(Admin, database) }

// DSNAs connects as one of Options.Users over the native protocol.
func (n *Node) DSNAs(user, database string) string {
	return n.dsn("clickhouse", n.Addr(), user, database)
}

// HTTPDSN connects as Admin over HTTP.
func (n *Node) HTTPDSN(database string) string { return n.dsn("http", n.HTTPAddr(), Admin, database) }

func (n *Node) dsn(scheme, addr, user, database string) string {
	u := url.URL{Scheme: scheme, User: url.UserPassword(user, n.password), Host: addr, Path: "/" + database}
	return u.String()
}

// Running is false between Kill and Restart.
func (n *Node) Running() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.stop != nil
}

// Kill ends the node as a crash would, and returns once it is gone.
func (n *Node) Kill() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.kill()
}

func (n *Node) kill() {
	if n.stop != nil {
		n.stop()
		n.stop = nil
	}
}

// Restart kills the node if it runs, and starts it on the same ports and data.
func (n *Node) Restart(ctx context.Context) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.kill()

	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	// An interactive engine that cannot listen says so and stays up, so look first.
	if err := assignPorts(ctx, []*Node{n}); err != nil {
		return err
	}
	exited, err := n.spawn()
	if err != nil {
		return err
	}
	for n.ping(ctx) != nil {
		select {
		case <-exited:
			n.kill()
			output, _ := os.ReadFile(n.outputPath())
			return fmt.Errorf("%s stopped while starting: %s", n.engine, bytes.TrimSpace(output))
		case <-ctx.Done():
			n.kill()
			return fmt.Errorf("waiting for ClickHouse on %s: %w", n.Addr(), ctx.Err())
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

func (n *Node) outputPath() string { return filepath.Join(n.dir, "output.log") }

// spawn runs this program again as the engine. The child's lifeline is a pipe,
// which the kernel closes however this process ends.
func (n *Node) spawn() (exited <-chan struct{}, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	output, err := os.Create(n.outputPath())
	if err != nil {
		return nil, err
	}
	defer output.Close()

	// Unless it is interactive, on a terminal, "clickhouse local" aborts at the first
	// wrong password, unknown database or reset connection.
	keyboard, terminal, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("open a terminal for ClickHouse: %w", err)
	}
	defer terminal.Close()
	lifeline, held, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, keyboard.Close())
	}
	defer lifeline.Close()
	release := func() error { return errors.Join(keyboard.Close(), held.Close()) }

	cmd := exec.Command(self, "--interactive",
		"--config-file", "config.xml", "--path", filepath.Join(n.dir, "data"), "--listen_host", loopback,
		"--tcp_port", strconv.Itoa(n.tcpPort), "--http_port", strconv.Itoa(n.httpPort),
		"--queries-file", "start.sql")
	cmd.Dir = n.dir
	cmd.Env = append(os.Environ(), n.engine.env(), scratchVar+"="+n.scratch, "TZ="+n.timezone)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, output, output
	cmd.ExtraFiles = []*os.File{lifeline}
	// A group of its own keeps Ctrl-C from the engine, so that the parent can still clean up in it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, release())
	}
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait() // Its output says more than its exit status.
		_ = release()
		close(done)
	}()
	n.stop = func() {
		_ = cmd.Process.Kill() // It may have ended already.
		<-done
	}
	return done, nil
}

func (n *Node) ping(ctx context.Context) error {
	opts, err := clickhouse.ParseDSN(n.DSN("system"))
	if err != nil {
		return err
	}
	conn, err := clickhouse.Open(opts)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Ping(ctx)
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// assignPorts picks the ports that are zero and proves the others free. All are
// held until it returns, so that none is given out twice.
func assignPorts(ctx context.Context, nodes []*Node) error {
	for _, n := range nodes {
		for _, port := range []*int{&n.tcpPort, &n.httpPort} {
			l, err := new(net.ListenConfig).Listen(ctx, "tcp", address(*port))
			if err != nil {
				return fmt.Errorf("%w; choose another port", err)
			}
			defer l.Close()
			if *port == 0 {
				*port = l.Addr().(*net.TCPAddr).Port
			}
		}
	}
	return nil
}
