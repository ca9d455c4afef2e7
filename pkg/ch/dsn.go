package ch

import (
	"net"
	"regexp"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"orchestrate/pkg/fault"
)

const (
	dialTimeout = 10 * time.Second
	// The driver's read timeout covers a whole statement, and one may take days.
	// TCP keep-alive finds a dead peer instead.
	readTimeout = 365 * 24 * time.Hour
)

var address = regexp.MustCompile(`^(\[[0-9A-Za-z:.%]+\]|[\w.-]+)(:\d{1,5})?$`)

// ParseDSN never repeats its input or the parser's words: a malformed DSN can
// put the password anywhere.
func ParseDSN(dsn string) (*clickhouse.Options, error) {
	opts, err := clickhouse.ParseDSN(dsn)
	_, rest, _ := strings.Cut(dsn, "://")
	end := strings.IndexAny(rest, "/?#")
	strayAt := end >= 0 && strings.Contains(rest[end:], "@") && !strings.Contains(rest, "password=")
	if err != nil || strayAt || !address.MatchString(opts.Addr[0]) {
		return nil, fault.Usage.Errorf("the DSN is malformed. Write clickhouse://USER:PASSWORD@HOST:9000/DATABASE, or http://…, " +
			"add ?secure=true for TLS (also with https), and percent-encode special characters in the password")
	}
	port := ":9000"
	if opts.TLS != nil {
		port = ":9440"
	}
	for i, addr := range opts.Addr {
		if _, _, err := net.SplitHostPort(addr); err != nil && opts.Protocol == clickhouse.Native {
			opts.Addr[i] += port
		}
	}
	opts.ReadTimeout = readTimeout
	if opts.DialTimeout == 0 {
		opts.DialTimeout = dialTimeout
	}
	return opts, nil
}

// DatabaseOf is the database that a DSN names, if it is well formed and names one.
func DatabaseOf(dsn string) string {
	if opts, err := ParseDSN(dsn); err == nil {
		return opts.Auth.Database
	}
	return ""
}
