package sandbox

import (
	"bytes"
	"embed"
	"os"
	"path/filepath"
	"slices"
	"text/template"
)

//go:embed config
var configFiles embed.FS

var configTemplates = template.Must(template.ParseFS(configFiles, "config/*"))

// systemDatabase puts the system database on disk. Left in memory, it forgets
// query_log at a restart, and cannot create it again over the old one's files.
const systemDatabase = "ATTACH DATABASE system UUID '6f1c1a0e-5b0d-4a53-9d57-0c5a3e2b7d11' ENGINE = Atomic"

// configure writes the node's files, in a folder that only its owner can enter.
func (n *Node) configure(opts Options, all []*Node) error {
	metadata := filepath.Join(n.dir, "data", "metadata")
	if err := os.MkdirAll(metadata, 0o700); err != nil {
		return err
	}
	if err := os.Chmod(n.dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(metadata, "system.sql"), []byte(systemDatabase), 0o600); err != nil {
		return err
	}
	type replica struct {
		Host string
		Port int
	}
	replicas := make([]replica, len(all))
	for i, peer := range all {
		replicas[i] = replica{loopback, peer.tcpPort}
	}
	data := struct {
		*Node
		Dir, Admin, Cluster string
		Users               []User
		Eager               bool
		Shards              [][]replica
	}{
		Node: n, Dir: n.dir, Admin: Admin, Cluster: Cluster,
		Users: opts.Users, Eager: opts.Eager, Shards: slices.Collect(slices.Chunk(replicas, max(opts.Replicas, 1))),
	}
	for _, t := range configTemplates.Templates() {
		var text bytes.Buffer
		if err := t.Execute(&text, data); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(n.dir, t.Name()), text.Bytes(), 0o600); err != nil {
			return err
		}
	}
	return nil
}
