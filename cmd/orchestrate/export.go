package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"orchestrate"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/sqltext"
)

func (a *app) export() *cobra.Command {
	return &cobra.Command{
		Use:     "export [DIR]",
		Short:   "Write out the shipped plans and examples, for editing",
		Long:    "Writes plans/ and examples/ into DIR, or the working directory. If one of the files exists, it writes none.",
		Example: "  orchestrate export cutover",
		RunE: a.do(func(_ context.Context, args []string) (output, error) {
			dir := filepath.Clean(filepath.Join(args...))
			var files []string
			err := fs.WalkDir(orchestrate.Files, ".", func(name string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				file := filepath.Join(dir, name)
				if _, err := os.Lstat(file); err == nil {
					return fault.Refused.Errorf("%s exists; nothing was written. Name another directory", file)
				}
				files = append(files, file)
				return nil
			})
			if err == nil {
				err = os.CopyFS(dir, orchestrate.Files)
			}
			if err != nil {
				return output{}, err
			}
			return output{struct {
				Files []string `json:"files"`
			}{files}, sqltext.Printable(fmt.Sprintf("wrote %d files under %s and %s", len(files), filepath.Join(dir, "plans"), filepath.Join(dir, "examples"))) + "\n"}, nil
		}),
	}
}
