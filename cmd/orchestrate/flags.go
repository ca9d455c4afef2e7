package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
)

// pace holds the flags that override a plan's pace. The zero value overrides nothing.
type pace struct {
	plan.Pace
	flags *pflag.FlagSet
}

func (p *pace) addFlags(cmd *cobra.Command) {
	p.flags = cmd.Flags()
	p.flags.IntVar(&p.Workers, "workers", 0, "chunks that run at once on each shard")
	p.flags.Uint64Var(&p.ChunkRows, "chunk-rows", 0, "most rows in a chunk")
	p.flags.Var(&p.ChunkBytes, "chunk-bytes", "most uncompressed bytes in a chunk, such as 8GiB")
	p.flags.Var(&p.BlockBytes, "block-bytes", "how much an insert gathers before it writes parts")
	p.flags.Var(&p.Memory, "memory", "memory cap of each statement")
	p.flags.DurationVar(&p.Pause, "pause", 0, "each worker's rest between chunks")
	for _, name := range []string{"chunk-bytes", "block-bytes", "memory"} {
		p.flags.Lookup(name).DefValue = "" // the default is the plan's, not 0 B
	}
}

func (p *pace) override(into *plan.Pace) error {
	if p.flags == nil {
		return nil
	}
	override(p.flags, "workers", &into.Workers, p.Workers)
	override(p.flags, "chunk-rows", &into.ChunkRows, p.ChunkRows)
	override(p.flags, "chunk-bytes", &into.ChunkBytes, p.ChunkBytes)
	override(p.flags, "block-bytes", &into.BlockBytes, p.BlockBytes)
	override(p.flags, "memory", &into.Memory, p.Memory)
	override(p.flags, "pause", &into.Pause, p.Pause)
	var slips []error
	into.Bounds(func(key, cause, fix string) {
		slips = append(slips, fmt.Errorf("--%s %s; %s", strings.ReplaceAll(key, "_", "-"), cause, fix))
	})
	return fault.Usage.Wrap(errors.Join(slips...))
}

func override[T any](flags *pflag.FlagSet, name string, field *T, value T) {
	if flags.Changed(name) {
		*field = value
	}
}

// choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value *T
	words []T
}

// choiceVar adds such a flag. The first word is its default.
func choiceVar[T ~string](cmd *cobra.Command, value *T, name, usage string, words ...T) {
	*value = words[0]
	c := choice[T]{value, words}
	cmd.Flags().Var(c, name, usage+": "+strings.Join(c.list(), ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.list(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func (c choice[T]) list() (words []string) {
	for _, word := range c.words {
		words = append(words, string(word))
	}
	return words
}

func (c choice[T]) String() string { return string(*c.value) }
func (choice[T]) Type() string     { return "word" }

func (c choice[T]) Set(text string) error {
	if *c.value = T(strings.ToLower(text)); !slices.Contains(c.words, *c.value) {
		return fmt.Errorf("choose from %s", strings.Join(c.list(), ", "))
	}
	return nil
}

// untilVar adds --until, which completes to the stages of the plan on the line.
func untilVar(cmd *cobra.Command, value *string, usage string) {
	cmd.Flags().StringVar(value, "until", "", usage)
	completeFlag(cmd, "until", stageNames)
}
