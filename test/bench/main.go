// Command bench measures the orchestrate binary against the runbook's method, on a sandbox of its own.
// Run it from the repository's root, on Linux. docs/performance.md explains the measures.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"orchestrate/pkg/sandbox"
)

// section fills one place in the page.
type section struct {
	name string
	run  func(*lab, context.Context) ([]table, error)
}

var sections = []section{
	{"copy", (*lab).copySection}, {"commands", (*lab).commandsSection}, {"latency", (*lab).latencySection},
	{"memory", (*lab).memorySection}, {"gap", (*lab).gapSection},
}

type options struct {
	sections  []section
	shapes    []shape
	scale     float64
	swaps     int
	swapLimit time.Duration
	deletes   float64
	page      string
}

func main() {
	sandbox.Main()
	log.SetFlags(log.Ltime)
	o := options{sections: sections, shapes: shapes}
	choose(&o.sections, "sections", func(s section) string { return s.name })
	choose(&o.shapes, "shapes", func(s shape) string { return s.name })
	flag.Float64Var(&o.scale, "scale", 1, "multiply the rows of every table")
	flag.IntVar(&o.swaps, "swaps", 3, "swaps for each row of the gap's table")
	flag.DurationVar(&o.swapLimit, "swap-limit", 3*time.Minute, "give up on a swap after this long")
	flag.Float64Var(&o.deletes, "deletes", 10, "DELETE statements a second during a swap")
	flag.StringVar(&o.page, "write", "", "replace each finished section's tables in this `page`")
	flag.Parse()
	if flag.NArg() > 0 || !(o.scale > 0) || !(o.deletes > 0) || o.swaps < 1 {
		log.Fatal("bench takes only flags, and -scale, -deletes and -swaps must be positive")
	}
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

// choose defines a flag that narrows a list by name.
func choose[T any](list *[]T, flagName string, name func(T) string) {
	all := *list
	var names []string
	for _, item := range all {
		names = append(names, name(item))
	}
	flag.Func(flagName, "run only some of "+strings.Join(names, ","), func(value string) error {
		*list = nil
		for wanted := range strings.SplitSeq(value, ",") {
			i := slices.Index(names, wanted)
			if i < 0 {
				return fmt.Errorf("%q is not one of %s", wanted, strings.Join(names, ", "))
			}
			*list = append(*list, all[i])
		}
		return nil
	})
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	l, err := open(ctx, o)
	if err != nil {
		return err
	}
	defer l.close()
	for _, s := range o.sections {
		start := time.Now()
		tables, err := s.run(l, ctx)
		if err == nil {
			text := render(tables, l.caption)
			fmt.Printf("## %s\n\n%s\n", s.name, text)
			if o.page != "" {
				err = replace(o.page, s.name, text)
			}
		}
		if err != nil {
			log.Printf("%s: %v", s.name, err)
			l.failed = append(l.failed, s.name)
		}
		log.Printf("%s took %s", s.name, time.Since(start).Round(time.Second))
	}
	if len(l.failed) > 0 {
		return fmt.Errorf("not measured: %s", strings.Join(l.failed, ", "))
	}
	return nil
}
