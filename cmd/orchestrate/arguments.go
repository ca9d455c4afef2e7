package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// checkArguments makes a wrong count of arguments, and a missing or unknown command, an error at every level.
func checkArguments(cmd *cobra.Command) {
	if !cmd.HasSubCommands() {
		cmd.Args = cobra.MatchAll(operands, noEmptyFlag)
		return
	}
	cmd.SuggestionsMinimumDistance = 2
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return fmt.Errorf("unknown command %q. Did you mean %s?", args[0], strings.Join(near, " or "))
		}
		return fmt.Errorf("unknown command %q", args[0])
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return errors.Join(cmd.Help(), errors.New("name a command"))
	}
	for _, sub := range cmd.Commands() {
		checkArguments(sub)
	}
}

// operands accepts the arguments that a command's Use names: NAME, [NAME] or NAME...
// Unlike cobra's validators it never repeats one, which may be a part of a password.
func operands(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	required := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name[0] == '[' })
	switch {
	case len(args) < len(required):
		return fmt.Errorf("%s is missing", strings.TrimSuffix(required[len(args)], "..."))
	case len(args) > len(names) && !strings.HasSuffix(cmd.Use, "..."):
		return fmt.Errorf("too many arguments: %s takes %s", cmd.Name(), cmp.Or(strings.Join(names, " "), "none"))
	}
	return nil
}

// noEmptyFlag refuses what is most likely an unset shell variable. Taken as absent, an empty
// --until would run on to the exchange, and an empty --host would reach the environment's server.
func noEmptyFlag(cmd *cobra.Command, _ []string) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Value.Type() == "string" && flag.Value.String() == "" {
			err = fmt.Errorf("--%s is empty", flag.Name)
		}
	})
	return err
}
