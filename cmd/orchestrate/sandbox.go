package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/plan"
	"orchestrate/pkg/rehearse"
	"orchestrate/pkg/sandbox"
	"orchestrate/pkg/sqltext"
)

// playground is how to reach a running sandbox. Its password is drawn for this run, and is of no use elsewhere.
type playground struct {
	DSN      string `json:"dsn"`
	HTTPDSN  string `json:"http_dsn"`
	Database string `json:"database"`
}

func (a *app) sandbox() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sandbox [PLAN]",
		Short: "Run a local ClickHouse to try things on",
		Long:  "Starts ClickHouse on loopback, prints its DSNs and runs until Ctrl-C. With a plan, it first creates\nthe plan's example tables and rows in the plan's database.",
		Example: `  orchestrate sandbox plan.yaml
  orchestrate sandbox --port 9000 --http-port 8123 --dir ./data`,
		ValidArgsFunction: completePlan,
	}
	var shape rehearse.Shape
	shapeFlags(cmd, &shape)
	port := cmd.Flags().Uint16("port", 0, "the native `port` (default: a free one)")
	httpPort := cmd.Flags().Uint16("http-port", 0, "the HTTP `port` (default: a free one)")
	dir := cmd.Flags().String("dir", "", "keep the data in this `directory`, to carry on later")
	cmd.RunE = a.do(func(ctx context.Context, args []string) (_ output, err error) {
		var p *plan.Plan
		database := "default"
		if len(args) > 0 {
			if p, err = loadPlan(args[0]); err != nil {
				return output{}, err
			}
			database = cmp.Or(p.Database, database)
		}
		server, err := sandbox.Start(ctx, sandbox.Options{Dir: *dir, TCPPort: int(*port), HTTPPort: int(*httpPort), Events: a.log.Events()})
		if err != nil {
			return output{}, err
		}
		defer func() { err = errors.Join(err, server.Close()) }()
		if p != nil {
			if err := loadExample(ctx, server.Node, p, database, shape); err != nil {
				return output{}, err
			}
		}
		ready := playground{server.DSN(database), server.HTTPDSN(database), database}
		text := fmt.Sprintf("# ClickHouse runs until Ctrl-C. In another terminal:\nexport CLICKHOUSE_DSN=%s\n# Over HTTP: %s\n", shellQuote(ready.DSN), ready.HTTPDSN)
		a.printed = true
		if err := a.print(output{ready, text}, nil); err != nil {
			return output{}, err
		}
		<-ctx.Done()
		return output{}, nil
	})
	return cmd
}

// loadExample creates a plan's example tables and rows, unless an earlier run on the same data did.
func loadExample(ctx context.Context, node *sandbox.Node, p *plan.Plan, database string, shape rehearse.Shape) error {
	conn, err := ch.Dial(ctx, node.DSN("default"), ch.Options{Tag: "orchestrate:sandbox"})
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+sqltext.Ident(database)); err != nil {
		return err
	}
	if exists, err := ch.One[uint8](ctx, conn, "EXISTS TABLE "+sqltext.Table(database, p.Tables.Live)); err != nil || exists == 1 {
		return err
	}
	estate, err := rehearse.Create(ctx, p, []string{node.DSN(database)}, database, shape)
	if err != nil {
		return err
	}
	return estate.Close()
}
