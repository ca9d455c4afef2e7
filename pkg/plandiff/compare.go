// Package plandiff tells a reviewer how two plans differ in meaning. It compares
// loaded plans, so layout, comments, anchors and extends make no difference.
package plandiff

import (
	"cmp"
	"slices"

	"orchestrate/pkg/plan"
)

// Report is what changes from one plan to another.
type Report struct {
	// Changes are grouped by area. There are none when the plans mean the same.
	Changes []Change `json:"changes"`
	// Loosens is whether any change loosens safety.
	Loosens bool `json:"loosens"`
	// GrantsChange is whether the new plan may need other privileges.
	GrantsChange bool `json:"grants_change"`
	// Resumable is whether a cutover begun under the old plan can go on under the new.
	Resumable bool `json:"resumable"`
}

// Change is one thing that was added, removed or changed.
type Change struct {
	Area Area   `json:"area"`
	What string `json:"what"`
	// Old is empty for an addition, and New for a removal.
	Old string `json:"old"`
	New string `json:"new"`
	// Loosens is whether the new plan may let through what the old one stopped.
	Loosens bool `json:"loosens"`
	// Grants is whether the change bears on privileges.
	Grants bool `json:"grants"`
}

// Area is a heading of the report.
type Area string

// The areas of a plan.
const (
	Tables      Area = "tables"
	Columns     Area = "columns"
	Differences Area = "differences"
	Stages      Area = "stages"
	Gates       Area = "gates"
	Checks      Area = "checks"
	Rollback    Area = "rollback"
	Finalize    Area = "finalize"
	Hints       Area = "hints"
	Pace        Area = "pace"
	Notes       Area = "notes"
	Settings    Area = "settings"
)

var areas = []Area{Tables, Columns, Differences, Stages, Gates, Checks, Rollback, Finalize, Hints, Pace, Notes, Settings}

// Changed reports whether the plans differ in meaning.
func (r Report) Changed() bool { return len(r.Changes) > 0 }

// Compare lists the changes from one plan to the next.
func Compare(before, after *plan.Plan) Report {
	r := Report{Changes: []Change{}, Resumable: slices.Equal(before.Content(), after.Content())}
	was, is := describe(before), describe(after)
	seen := map[key]bool{}
	for _, f := range slices.Concat(is.ordered, was.ordered) {
		from, to := was.value(f), is.value(f)
		if seen[f.key] || from.meaning == to.meaning {
			continue
		}
		seen[f.key] = true
		c := Change{f.area, f.what, from.text, to.text, f.loosens != nil && f.loosens(from, to), f.grants}
		r.Changes = append(r.Changes, c)
		r.Loosens = r.Loosens || c.Loosens
		r.GrantsChange = r.GrantsChange || c.Grants
	}
	slices.SortStableFunc(r.Changes, func(a, b Change) int {
		return cmp.Compare(slices.Index(areas, a.Area), slices.Index(areas, b.Area))
	})
	return r
}
