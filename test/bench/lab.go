package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/sandbox"
)

// lab is the server, and the binary under test.
type lab struct {
	options
	server *sandbox.Server
	// conn has the server's default settings, as a shell script's client would.
	conn                 clickhouse.Conn
	dir, binary, caption string
	// failed names what could not be measured.
	failed []string
}

func open(ctx context.Context, o options) (_ *lab, err error) {
	l := &lab{options: o}
	defer func() {
		if err != nil {
			l.close()
		}
	}()
	if l.dir, err = os.MkdirTemp("", "orchestrate-bench-"); err != nil {
		return nil, err
	}
	l.binary = filepath.Join(l.dir, "orchestrate")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", l.binary, "./cmd/orchestrate").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the binary, which needs the repository's root as the working directory: %w\n%s", err, out)
	}
	if l.server, err = sandbox.Start(ctx, sandbox.Options{}); err != nil {
		return nil, err
	}
	l.conn, err = clickhouse.Open(&clickhouse.Options{
		Addr: []string{l.server.Addr()}, Auth: clickhouse.Auth{Username: sandbox.Admin, Password: l.server.Password()},
		ReadTimeout: 24 * time.Hour, Settings: clickhouse.Settings{"max_partitions_per_insert_block": 0},
	})
	if err != nil {
		return nil, err
	}
	version, err := scalar[string](ctx, l, "SELECT version()")
	l.caption = fmt.Sprintf("Measured by `%s` on ClickHouse %s: %d cores of %s and %d GiB, shared by server, tool and application.",
		strings.Join(append([]string{"go run ./test/bench"}, os.Args[1:]...), " "), version,
		runtime.NumCPU(), procField("cpuinfo", "model name"), procBytes("meminfo", "MemTotal")>>30)
	return l, err
}

func (l *lab) close() {
	if l.server != nil {
		_ = l.server.Close()
	}
	_ = os.RemoveAll(l.dir)
}

// fail notes a row that could not be measured. The run goes on, since the other figures are still true.
func (l *lab) fail(t *table, err error, row ...string) {
	name, outcome := strings.Join(row, " "), "**failed**"
	if errors.Is(err, context.DeadlineExceeded) {
		outcome = "**not finished in time**"
	}
	log.Printf("%s: %v", name, err)
	l.failed = append(l.failed, name)
	t.add(append(row, outcome)...)
}

// procField is empty if there is no such file or field, as for a process that has ended.
func procField(file, field string) string {
	text, _ := os.ReadFile("/proc/" + file)
	if match := regexp.MustCompile(`(?m)^` + field + `\s*:\s*(.*)`).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

func procBytes(file, field string) (kib uint64) {
	_, _ = fmt.Sscan(procField(file, field), &kib)
	return kib << 10
}

func scalar[T any](ctx context.Context, l *lab, query string) (value T, err error) {
	err = l.conn.QueryRow(ctx, query).Scan(&value)
	return value, err
}

// exec runs statements in order, and discards any rows.
func (l *lab) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if err := l.conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%w\nin: %.300s", err, statement)
		}
	}
	return nil
}

// cost is what some work took.
type cost struct {
	// seconds runs until the work and its merges have ended, and cpu is the server's over that time.
	seconds, cpu float64
	// read is in uncompressed bytes, and memory the peak of any one statement.
	read, memory uint64
	// written counts the parts that inserts made in the estate.
	written uint64
}

const cpuQuery = "SELECT sum(value) / 1e6 FROM system.events WHERE event IN ('UserTimeMicroseconds', 'SystemTimeMicroseconds')"

func (l *lab) measure(ctx context.Context, work func() error) (c cost, err error) {
	before, err := scalar[float64](ctx, l, cpuQuery)
	if err != nil {
		return c, err
	}
	start := time.Now()
	if err := work(); err != nil {
		return c, err
	}
	c.seconds = time.Since(start).Seconds()
	if err := errors.Join(l.settle(ctx), l.exec(ctx, "SYSTEM FLUSH LOGS")); err != nil {
		return c, err
	}
	since := fmt.Sprintf("toUnixTimestamp64Micro(event_time_microseconds) - %d", start.UnixMicro())
	var merged float64
	err = l.conn.QueryRow(ctx, fmt.Sprintf(`SELECT assumeNotNull((%s)), * FROM
		(SELECT sum(read_bytes), toUInt64(max(memory_usage)) FROM system.query_log WHERE %s > 0) AS statements,
		(SELECT countIf(event_type = 'NewPart'), maxIf(%[2]s, event_type = 'MergeParts') / 1e6 FROM system.part_log
		 WHERE %[2]s > 0 AND database = '%s' AND table NOT LIKE '%%ledger') AS parts`, cpuQuery, since, database)).
		Scan(&c.cpu, &c.read, &c.memory, &c.written, &merged)
	c.seconds, c.cpu = max(c.seconds, merged), c.cpu-before
	return c, err
}

// settle returns once the server has begun no merge in the estate for a while.
func (l *lab) settle(ctx context.Context) error {
	const calm = 300 * time.Millisecond
	for busy := time.Now(); time.Since(busy) < calm; {
		running, err := scalar[uint64](ctx, l, "SELECT count() FROM system.merges WHERE database = '"+database+"'")
		if err := errors.Join(err, ch.Sleep(ctx, 25*time.Millisecond)); err != nil {
			return err
		}
		if running > 0 {
			busy = time.Now()
		}
	}
	return nil
}
