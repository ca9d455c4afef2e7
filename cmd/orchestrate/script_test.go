package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"orchestrate/pkg/sandbox/sandboxtest"
	"orchestrate/pkg/sqltext"
)

// patience bounds a wait for something that must happen. No test depends on how soon it does.
const patience = 2 * time.Minute

// TestScripts runs each script of testdata/script in a folder that holds testdata/shop, with
// CLICKHOUSE_DSN naming a database that holds the shop's tables.
func TestScripts(t *testing.T) {
	vars := install(t)
	server := sandboxtest.Server(t)
	host, port, err := net.SplitHostPort(server.Addr())
	must(t, err)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			db := sandboxtest.Database(env.T().(testing.TB))
			db.Exec(shop(t)...)
			env.Values["db"] = db
			env.Vars = append(append(env.Vars, vars...), "CLICKHOUSE_DSN="+db.DSN, "DB="+db.Name,
				"HOST="+host, "PORT="+port, "HTTP="+server.HTTPAddr(), "PASSWORD="+server.Password())
			return os.CopyFS(env.WorkDir, os.DirFS("testdata/shop"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"orchestrate": func(ts *testscript.TestScript, _ bool, args []string) {
				exits(ts, false, append([]string{"0", "orchestrate"}, args...))
			},
			"exits": exits, "await": await, "sql": sql, "json": jsonField, "setenv": setenv,
		},
	})
}

func shop(t *testing.T) []string {
	return sqltext.Statements(read(t, filepath.Join("testdata", "shop", "tables.sql")) + read(t, filepath.Join("testdata", "shop", "load.sql")))
}

// exits CODE PROGRAM ARG... runs a program, which must exit so and must not show the server's password.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	if code := exitCode(ts.Exec(args[1], args[2:]...)); strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit %d, want %s", code, args[0])
	}
	if strings.Contains(ts.ReadFile("stdout")+ts.ReadFile("stderr"), ts.Getenv("PASSWORD")) {
		ts.Fatalf("the output holds the password")
	}
}

// await PATTERN PROGRAM ARG... runs a program until its output matches.
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for start := time.Now(); ts.Exec(args[1], args[2:]...) != nil || !pattern.MatchString(ts.ReadFile("stdout")); time.Sleep(200 * time.Millisecond) {
		if time.Since(start) > patience {
			ts.Fatalf("no output matched %s", args[0])
		}
	}
}

// sql STATEMENT runs it in the script's database, and prints the first column of a SELECT.
func sql(ts *testscript.TestScript, _ bool, args []string) {
	db := ts.Value("db").(sandboxtest.DB)
	if strings.HasPrefix(args[0], "SELECT") {
		fmt.Fprintln(ts.Stdout(), strings.Join(db.Strings(args[0]), "\n"))
	} else {
		db.Exec(args[0])
	}
}

// json PATH PATTERN requires stdout to be one JSON document, in which the value at a dotted path matches whole.
func jsonField(ts *testscript.TestScript, _ bool, args []string) {
	if value := lookUp(ts, args[0]); !regexp.MustCompile("(?s)^(" + args[1] + ")$").MatchString(value) {
		ts.Fatalf("%s is %s, want %s", args[0], value, args[1])
	}
}

// setenv NAME PATH sets a variable to a value in the JSON document on stdout.
func setenv(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], lookUp(ts, args[1]))
}

func lookUp(ts *testscript.TestScript, path string) string {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for name := range strings.SplitSeq(path, ".") {
		if i, err := strconv.Atoi(name); err == nil {
			value = value.([]any)[i]
		} else {
			value = value.(map[string]any)[name]
		}
	}
	return fmt.Sprint(value)
}
