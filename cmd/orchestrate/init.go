package main

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/spf13/cobra"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/scaffold"
)

func (a *app) initPlan() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "init",
		Short:   "Print a first plan for two existing tables",
		Long:    "Reads both tables and prints a commented plan. What only a person can decide is marked TODO.",
		Example: "  orchestrate init --database shop --source orders --successor orders_v2 > plan.yaml",
	}
	var server connection
	server.addFlags(cmd)
	source := cmd.Flags().String("source", "", "the live `table`")
	successor := cmd.Flags().String("successor", "", "the empty `table` with the new layout")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *source == "" || *successor == "" {
			return errors.New("name both tables, with --source and --successor")
		}
		return nil
	}
	cmd.RunE = a.do(func(ctx context.Context, _ []string) (output, error) {
		dsns, err := server.resolve()
		if err != nil {
			return output{}, err
		}
		cluster, err := ch.Connect(ctx, dsns, server.database, "", ch.Options{Tag: "orchestrate:init:" + rand.Text(), Events: a.log.Events()})
		if err != nil {
			return output{}, err
		}
		defer cluster.Close()
		text, err := scaffold.Plan(ctx, cluster, *source, *successor)
		return document("plan", text), err
	})
	return cmd
}
