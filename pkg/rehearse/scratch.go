package rehearse

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"orchestrate/pkg/plan"
	"orchestrate/pkg/sqltext"
)

// inScratch runs f with a copy of the plan that points at a new database, and then drops the database,
// even if ctx was cancelled.
func inScratch(ctx context.Context, p *plan.Plan, dsns []string, f func(*plan.Plan) error) (err error) {
	scratch := *p
	scratch.Database = "rehearsal_" + strings.ToLower(rand.Text()[:12])
	scratch.Ledger.KeeperPath += "/" + scratch.Database
	server, err := reach(ctx, p, dsns, scratch.Database, "")
	if err != nil {
		return err
	}
	defer server.Close()
	if err := server.refuseEscapes(ctx); err != nil {
		return err
	}
	name := sqltext.Ident(scratch.Database) + server.site.onCluster()
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Minute)
		defer cancel()
		if left := server.everywhere(ctx, "DROP DATABASE IF EXISTS "+name+" SYNC"); left != nil {
			err = errors.Join(err, fmt.Errorf("the scratch database %s may be left, and can be dropped: %w", scratch.Database, left))
		}
	}()
	if err := server.everywhere(ctx, "CREATE DATABASE "+name); err != nil {
		return err
	}
	return f(&scratch)
}

// refuseEscapes refuses a plan whose own statements name one of the server's databases outright: run
// for a scratch database, they would still write to the real one. Checks only read, and may.
func (e *Estate) refuseEscapes(ctx context.Context) error {
	var databases []string
	if err := e.conn.QueryRow(ctx, "SELECT groupArray(name) FROM system.databases WHERE name != 'system'").Scan(&databases); err != nil {
		return err
	}
	for _, database := range databases {
		named := regexp.MustCompile(`(^|[^\w.])` + regexp.QuoteMeta(database) + "[`\"]?\\s*\\.")
		for _, s := range e.plan.Stages {
			if named.MatchString(s.SQL.Text) {
				return fmt.Errorf("%s: stage %q names the database %q, so it would reach beyond the scratch database; "+
					"use the template's names for tables instead", s.SQL.Name, s.Name, database)
			}
		}
	}
	return nil
}
