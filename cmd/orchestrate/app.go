package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/report"
)

// app is one run of the program.
type app struct {
	args []string
	json bool
	// verbose shows each statement.
	verbose bool
	// log is set once the command line has been accepted.
	log *report.Log
	// resumable is set by the commands that carry on where they stopped.
	resumable bool
	out       output
	// printed is set by a command that showed its output before it ended.
	printed bool
}

// output is a command's result in both forms. Text is safe for a terminal.
type output struct {
	// value marshals to a JSON object.
	value any
	text  string
}

// document is the output of a command that prints a file. In JSON it is one field, absent if the file is empty.
func document(field, text string) output {
	if text == "" {
		return output{}
	}
	return output{map[string]string{field: text}, text}
}

// action is the body of a command. Its output is shown also when it fails.
type action func(ctx context.Context, args []string) (output, error)

// execute runs a command line, and returns the exit code.
func execute(ctx context.Context, args []string) fault.Kind {
	a := &app{args: args}
	var builtIn strings.Builder // what cobra writes itself: help and completion
	root := a.root(&builtIn)
	root.SetArgs(args)

	cmd, _, _ := root.Find(args) // at worst the root
	err := strayPassword(cmd, args)
	if err == nil {
		cmd, err = root.ExecuteContextC(ctx)
	}
	if a.log != nil {
		a.log.Close()
		err = a.interrupted(ctx, err)
	} else if err != nil {
		a.json = a.json || slices.Contains(args, "--json") // parsing may have stopped short of it
		err = fault.Usage.Errorf("%w\nSee: %s --help", err, cmd.CommandPath())
	}
	if text := builtIn.String(); text != "" {
		a.out = document("text", text)
	}
	if !a.printed {
		err = errors.Join(err, a.print(a.out, err))
	}
	if err != nil && (!a.json || a.printed) {
		fmt.Fprint(os.Stderr, report.Error(err))
	}
	return fault.Of(err)
}

// do adapts an action to cobra.
func (a *app) do(f action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		a.log = report.NewLog(os.Stderr, report.Options{JSON: a.json, Verbose: a.verbose})
		defer context.AfterFunc(cmd.Context(), func() {
			if a.resumable {
				a.log.Events().Warnf("stopping; a swap that has begun is finished first. A second signal kills at once")
			}
		})()
		a.out, err = f(cmd.Context(), args)
		return err
	}
}

func (a *app) print(out output, outcome error) (err error) {
	if a.json {
		if out.text, err = report.JSON(out.value, outcome); err != nil {
			return err
		}
	}
	_, err = os.Stdout.WriteString(out.text)
	return err
}

// interrupted words the failure that a signal caused. An outcome that says more, such as an unknown one, stands.
func (a *app) interrupted(ctx context.Context, err error) error {
	switch {
	case ctx.Err() == nil || fault.Of(err) != fault.Failed:
		return err
	case a.resumable:
		return fault.Failed.Errorf("interrupted. To resume, run: %s", invocation(a.args))
	}
	return fault.Failed.Errorf("interrupted")
}
