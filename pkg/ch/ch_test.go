package ch

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"orchestrate/pkg/fault"
)

// The paths that need a server are tested in test/cluster.

// layout lists members as system.clusters would, from the number of replicas in each shard.
func layout(replicas ...int) (members []Member) {
	for shard, n := range replicas {
		for range n {
			members = append(members, Member{Shard: shard})
		}
	}
	return members
}

func TestRouting(t *testing.T) {
	for _, tc := range []struct {
		engine   string
		replicas []int
		want     Routing // empty if refused
		table    string
	}{
		{"Atomic", nil, Direct, "MergeTree"},
		{"Atomic", []int{1}, Direct, "MergeTree"},
		{"Atomic", []int{1, 1}, Direct, "MergeTree"},
		{"Atomic", []int{2}, OnCluster, "ReplicatedMergeTree('/p', '{replica}')"},
		{"Atomic", []int{1, 2}, OnCluster, "ReplicatedMergeTree('/p/{shard}', '{replica}')"},
		{"Replicated", []int{1}, ByDatabase, "ReplicatedMergeTree"},
		{"Replicated", []int{3}, ByDatabase, "ReplicatedMergeTree"},
		{"Shared", []int{3}, ByDatabase, "ReplicatedMergeTree"},
		{"Replicated", []int{2, 2}, "", ""},
		{"Shared", nil, "", ""},
	} {
		t.Run(fmt.Sprint(tc.engine, tc.replicas), func(t *testing.T) {
			c := Cluster{Name: "c", Members: layout(tc.replicas...)}
			var err error
			if c.Routing, err = route(tc.engine, c.Members); c.Routing != tc.want || (fault.Of(err) == fault.Refused) != (tc.want == "") {
				t.Fatalf("got %q, %v; want %q", c.Routing, err, tc.want)
			}
			if got := c.ReplicatedEngine("/p"); err == nil && got != tc.table {
				t.Errorf("the tool's tables are %s, want %s", got, tc.table)
			}
		})
	}
}

func TestDDLTimeoutLeavesTheOutcomeUnknown(t *testing.T) {
	for code, want := range map[int32]fault.Kind{Timeout: fault.Unknown, UnknownTable: fault.Failed} {
		if err := Queued(&clickhouse.Exception{Code: code}); fault.Of(err) != want || Code(err) != int(code) {
			t.Errorf("code %d is %s, want %s: %v", code, fault.Of(err), want, err)
		}
	}
}

func TestOnlyABrokenConnectionCountsAsLost(t *testing.T) {
	for err, want := range map[error]bool{
		fmt.Errorf("read: %w", io.EOF):         true,
		&clickhouse.HTTPError{StatusCode: 504}: true,
		&clickhouse.HTTPError{StatusCode: 401}: false,
		&clickhouse.Exception{Code: Timeout}:   false,
		errors.New("other"):                    false,
	} {
		if Lost(err) != want {
			t.Errorf("Lost(%#v) is not %t", err, want)
		}
	}
}

func TestMalformedDSNIsRefusedWithoutItsPassword(t *testing.T) {
	for _, dsn := range []string{
		"",
		"user:hunter2@127.0.0.1:9000",
		"clickhouse://user:hunter2",
		"clickhouse://user:hunter2@",
		"clickhouse://user:hunter2%zz@127.0.0.1",
		"clickhouse://user:hunter2 x@127.0.0.1",
		"clickhouse://user:hunter2/x@127.0.0.1:9000/db",
		"clickhouse://user:12/hunter2@127.0.0.1:9000",
		"clickhouse://user:12#hunter2@127.0.0.1:9000",
		"clickhouse://user:12?hunter2@127.0.0.1:9000",
		"clickhouse://user:a@hunter2/b@127.0.0.1:9000",
		"clickhouse://127.0.0.1:9000,user:hunter2",
		"clickhouse://127.0.0.1:9000,user:hunter2,127.0.0.1:9001",
		"clickhouse://user:hunter2@127.0.0.1:port",
		"clickhouse://user:hunter2@127.0.0.1?dial_timeout=hunter2",
		"http://user:hunter2@127.0.0.1?secure=true",
	} {
		if _, err := ParseDSN(dsn); fault.Of(err) != fault.Usage || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v", dsn, err)
		}
	}
}

func TestWellFormedDSNs(t *testing.T) {
	for dsn, want := range map[string]string{
		"clickhouse://u:p%2F%40@host/db":             "host:9000 p/@",
		"clickhouse://u:p@host?secure=true":          "host:9440 p",
		"clickhouse://u:p@[::1]":                     "[::1]:9000 p",
		"clickhouse://u:p@a,b:9001":                  "a:9000,b:9001 p",
		"clickhouse://u:p@a,b?secure=true":           "a:9440,b:9440 p",
		"tcp://host:1?username=u&password=p@ss":      "host:1 p@ss",
		"https://u:p@host:8443/db?secure=true&foo=1": "host:8443 p",
	} {
		opts, err := ParseDSN(dsn)
		if err != nil {
			t.Errorf("%s: %v", dsn, err)
		} else if got := strings.Join(opts.Addr, ",") + " " + opts.Auth.Password; got != want {
			t.Errorf("%s gave %s, want %s", dsn, got, want)
		}
	}
}
