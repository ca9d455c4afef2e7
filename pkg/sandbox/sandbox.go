// Package sandbox runs a real ClickHouse on loopback, without Docker.
//
// Each node is "clickhouse local" with its ports open, in a child process that
// cannot outlive its parent. It has no Keeper, so Replicated tables, ON CLUSTER,
// CREATE USER and the async insert queue are not available.
package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"orchestrate/pkg/event"
)

const (
	// Admin is the user that holds every privilege, and that DSN logs in as.
	Admin = "sandbox"
	// Cluster names the cluster of all nodes. It is the value of the {cluster} macro.
	Cluster = "sandbox"

	// maxNodes keeps a slip of the finger from filling the machine with servers.
	maxNodes = 16
)

// Options describes a sandbox. The zero value is one node in UTC, on free ports,
// whose data is deleted by Close.
type Options struct {
	// Dir keeps the data past Close, for a later Start to carry on with.
	Dir string
	// Timezone is the server's zone, such as "Asia/Kolkata".
	Timezone string
	// Users exist beside Admin, and share its password.
	Users []User
	// Shards times Replicas processes are started. Replicas do not replicate:
	// they are only listed as such in the cluster.
	Shards, Replicas int
	// TCPPort and HTTPPort are those of the first node.
	TCPPort, HTTPPort int
	// Eager shortens the scheduler's idle waits, so that a mutation of many small
	// parts takes a tenth of a second and not up to a second. Leave it off wherever
	// times are reported: a real server waits.
	Eager bool
	// Events is told before the engine is fetched, which happens once per user.
	Events event.Sink
}

// User is an account with limited rights.
type User struct {
	Name string
	// Grants are statements without their TO clause, such as "GRANT SELECT ON db.*".
	Grants []string
	// Readonly is the value of the user's readonly setting.
	Readonly int
}

// userName is what can name an element of the server's XML configuration.
var userName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

func (o Options) validate() error {
	if min(o.Shards, o.Replicas) < 0 || max(o.Shards, o.Replicas, o.Shards*o.Replicas) > maxNodes {
		return fmt.Errorf("%d shards of %d replicas: ask for 1 to %d nodes", o.Shards, o.Replicas, maxNodes)
	}
	taken := []string{"default", Admin}
	for _, u := range o.Users {
		if !userName.MatchString(u.Name) || slices.Contains(taken, u.Name) {
			return fmt.Errorf("user %q: the name must match %s and be none of %q", u.Name, userName, taken)
		}
		taken = append(taken, u.Name)
	}
	return nil
}

// Server is a running sandbox. It forwards to its first node.
type Server struct {
	*Node
	// Nodes are ordered by shard, then by replica.
	Nodes []*Node

	scratch string // deleted by Close; empty when the caller chose the folder
	lock    *flock.Flock
}

// Start returns once every node answers. ctx bounds the start only: the nodes
// run until Close, or until this process ends. The program must have called Main.
func Start(ctx context.Context, opts Options) (*Server, error) {
	s := &Server{}
	if err := s.start(ctx, opts); err != nil {
		return nil, errors.Join(fmt.Errorf("sandbox: %w", err), s.Close())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, opts Options) error {
	if err := opts.validate(); err != nil {
		return err
	}
	engine, err := findEngine(ctx, opts.Events)
	if err != nil {
		return err
	}
	dir, err := s.claim(opts.Dir)
	if err != nil {
		return err
	}
	password := rand.Text()
	for shard := range max(opts.Shards, 1) {
		for replica := range max(opts.Replicas, 1) {
			s.Nodes = append(s.Nodes, &Node{
				Shard: shard + 1, Replica: replica + 1, engine: engine, password: password,
				timezone: cmp.Or(opts.Timezone, "UTC"), scratch: s.scratch,
				dir: filepath.Join(dir, "node"+strconv.Itoa(len(s.Nodes)+1)),
			})
		}
	}
	s.Node = s.Nodes[0]
	s.tcpPort, s.httpPort = opts.TCPPort, opts.HTTPPort
	if err := assignPorts(ctx, s.Nodes); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, n := range s.Nodes {
		group.Go(func() error {
			if err := n.configure(opts, s.Nodes); err != nil {
				return err
			}
			return n.Restart(ctx)
		})
	}
	return group.Wait()
}

// claim returns the absolute path of a folder that no other sandbox is using.
func (s *Server) claim(dir string) (_ string, err error) {
	if dir == "" {
		if s.scratch, err = os.MkdirTemp("", "orchestrate-sandbox-"); err != nil {
			return "", err
		}
		dir = s.scratch
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	s.lock = flock.New(filepath.Join(dir, "sandbox.lock"))
	locked, err := s.lock.TryLock()
	if err != nil {
		return "", err
	}
	if !locked {
		return "", fmt.Errorf("another sandbox is running in %s; stop it, or choose another folder", dir)
	}
	return filepath.Abs(dir)
}

// Close kills every node, and deletes the data unless Options.Dir was set.
func (s *Server) Close() error {
	for _, n := range s.Nodes {
		n.Kill()
	}
	if s.lock == nil {
		return nil
	}
	return errors.Join(s.lock.Close(), os.RemoveAll(s.scratch))
}
