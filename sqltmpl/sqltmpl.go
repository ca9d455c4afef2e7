// Package sqltmpl holds the SQL that moves or judges rows, and renders it.
// Names and values reach a template only as quoted SQL, or through ident and str.
package sqltmpl

import (
	"embed"
	"fmt"
	"maps"
	"strings"
	"text/template"

	"orchestrate/pkg/sqltext"
)

//go:embed *.sql.tmpl
var files embed.FS

var funcs = template.FuncMap{
	"ident": sqltext.Ident,
	"str":   sqltext.String,
	"strs":  sqltext.Strings,
	"list":  func(items []string) string { return strings.Join(items, ", ") },
}

var stock = template.Must(template.New("").Funcs(funcs).ParseFS(files, "*.sql.tmpl"))

// Render fills the stock template that is defined under name. The templates
// ship with the code that calls them, so a failure is a bug and panics.
func Render[Data any](name string, data Data) string {
	var out strings.Builder
	if err := stock.ExecuteTemplate(&out, name, data); err != nil {
		panic(err)
	}
	return strings.TrimSpace(out.String())
}

// Scope is what a plan's own templates can name. The tables are quoted.
type Scope struct {
	// Database and LiveName are bare text.
	Database, LiveName string
	// Old and New are the two tables under the names that they have now.
	Live, Old, New, Bridge string
	// OnCluster is the ON CLUSTER clause, or nothing.
	OnCluster string
	// Columns, Values and Where are set for a copy: the successor's columns, their
	// values in an old row, and the chunk's condition. Final is " FINAL" where the copy needs it.
	Columns, Values, Where, Final string

	// Everywhere reads a table on every replica.
	Everywhere func(table string) string
}

// Render fills one of a plan's own templates.
func (s Scope) Render(name, text string) (string, error) {
	all := maps.Clone(funcs)
	all["everywhere"] = s.Everywhere
	var out strings.Builder
	t, err := template.New(name).Funcs(all).Parse(text)
	if err == nil {
		err = t.Execute(&out, s)
	}
	if err != nil {
		return "", fmt.Errorf("the plan's SQL: %w", err)
	}
	return out.String(), nil
}
