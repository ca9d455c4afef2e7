package main

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"orchestrate/pkg/fault"
)

var hostName = regexp.MustCompile(`^[\w.-]+$`)

// connection holds the flags that find a server.
type connection struct {
	dsns                 []string
	host, port, database string
	secure               bool
}

func (c *connection) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&c.dsns, "dsn", nil, "the server's `DSN`, once for each shard [CLICKHOUSE_DSN]")
	flags.StringVar(&c.host, "host", "", "the server's `host`, for the native protocol [CLICKHOUSE_HOST]")
	flags.StringVar(&c.port, "port", "", "its `port`: 9000, or 9440 with --secure [CLICKHOUSE_PORT]")
	flags.StringVar(&c.database, "database", "", "the tables' `database`, in place of the plan's")
	flags.BoolVar(&c.secure, "secure", false, "connect with TLS")
	cmd.MarkFlagsMutuallyExclusive("dsn", "host")
	cmd.MarkFlagsMutuallyExclusive("dsn", "port")
}

// resolve gives a DSN for each shard. There is no default server.
func (c *connection) resolve() ([]string, error) {
	if len(c.dsns) > 0 {
		return complete(c.dsns, c.secure), nil
	}
	if dsn := strings.TrimSpace(os.Getenv("CLICKHOUSE_DSN")); dsn != "" && c.host+c.port == "" {
		return complete([]string{dsn}, c.secure), nil
	}
	host, port := cmp.Or(c.host, os.Getenv("CLICKHOUSE_HOST")), cmp.Or(c.port, os.Getenv("CLICKHOUSE_PORT"))
	if host == "" && c.port == "" {
		return nil, fault.Usage.Errorf("no server given. Pass --dsn or --host, or set CLICKHOUSE_DSN. `orchestrate sandbox` starts one to try things on")
	}
	if host = strings.Trim(cmp.Or(host, "localhost"), "[]"); !hostName.MatchString(host) && net.ParseIP(host) == nil {
		return nil, fault.Usage.Errorf("the host must be a bare name or address. Give a port with --port, or a whole URL with --dsn")
	}
	if c.secure {
		port = cmp.Or(port, "9440")
	}
	port = cmp.Or(port, "9000")
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return nil, fault.Usage.Errorf("the port must be a number from 1 to 65535")
	}
	return complete([]string{"clickhouse://" + net.JoinHostPort(host, port)}, c.secure), nil
}

// complete gives each DSN the environment's credentials where it has none of its own, and TLS if asked.
// A malformed one is left for the dialler, which refuses it without repeating it.
func complete(dsns []string, secure bool) (completed []string) {
	for _, dsn := range dsns {
		if u, err := url.Parse(dsn); err == nil && u.Host != "" {
			options := u.Query()
			if _, given := u.User.Password(); !given && !options.Has("password") {
				user := cmp.Or(u.User.Username(), os.Getenv("CLICKHOUSE_USER"), "default")
				u.User = url.UserPassword(user, os.Getenv("CLICKHOUSE_PASSWORD"))
			}
			if secure {
				options.Set("secure", "true")
				u.RawQuery = options.Encode()
			}
			dsn = u.String()
		}
		completed = append(completed, dsn)
	}
	return completed
}
