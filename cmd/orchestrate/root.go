package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"orchestrate/pkg/report"
)

const exitCodes = `Exit codes:
  0  done, or nothing to do
  1  failed; running the same command again is safe
  2  bad usage or a bad plan
  3  refused; the refused step changed nothing
  4  a gate needs confirming; the message has the command
  5  the data differs, or there are findings
  6  the outcome is unknown, or nodes disagree`

// root builds the command tree. Help and completion scripts go to out.
func (a *app) root(out io.Writer) *cobra.Command {
	root := &cobra.Command{
		Use: "orchestrate",
		Long: "orchestrate rebuilds a live ClickHouse table from a reviewed plan, and loses no write and no delete.\n" +
			"PLAN is a YAML file, or one of the shipped plans: " + strings.Join(shippedPlans(), ", ") + ".\n\n" +
			"Legal moves, by state:\n" + report.Moves() + "\n" + exitCodes,
		Example: `  orchestrate rehearse traces
  orchestrate plan plans/traces.yaml --host ch1.internal
  orchestrate apply plans/traces.yaml --host ch1.internal --until exchange`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(out)
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if e, ok := errors.AsType[*pflag.NotExistError](err); ok && e.GetSpecifiedShortnames() != "" {
			return fmt.Errorf("unknown flag: -%.1s", e.GetSpecifiedName()) // pflag would repeat the value behind it
		}
		return err
	})
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON document, and log JSON lines")
	root.PersistentFlags().BoolVarP(&a.verbose, "verbose", "v", false, "log each statement")

	schema := &cobra.Command{Use: "schema", Short: "Keep schema changes right on both sides of a cutover"}
	schema.AddCommand(a.schemaCheck(), a.schemaLint(), a.schemaChange())
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	section("Change the tables:", a.apply(), a.confirm(), a.rollback(), a.finalize())
	section("Look at the tables:", a.plan(), a.status(), a.verify(), a.grants())
	section("Write and review plans:", a.initPlan(), a.export(), a.validate(), a.diff(), schema)
	section("Try it out:", a.rehearse(), a.sandbox())
	root.InitDefaultCompletionCmd()
	checkArguments(root)

	showVersion := root.Flags().Bool("version", false, "print the version")
	group := root.RunE
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if *showVersion {
			return a.do(printVersion)(cmd, args)
		}
		return group(cmd, args)
	}
	return root
}

func printVersion(context.Context, []string) (output, error) {
	built := "unknown"
	if info, ok := debug.ReadBuildInfo(); ok {
		built = info.Main.Version
	}
	v := cmp.Or(version, built)
	return output{struct {
		Version string `json:"version"`
	}{v}, "orchestrate " + v + "\n"}, nil
}
