package report

import (
	"encoding/json"
	"errors"
	"strings"

	"orchestrate/pkg/fault"
	"orchestrate/pkg/plan"
)

// Error words a failure for a terminal, with its kind first.
func Error(err error) string {
	prefix := fault.Of(err).String() + ": "
	text := strings.TrimPrefix(Safe(err.Error()), prefix)
	if invalid, ok := errors.AsType[*plan.Error](err); ok && strings.HasPrefix(err.Error(), invalid.Error()) {
		text = "the plan is not valid\n" + text // editors look for a place at the start of a line
	}
	return prefix + text + "\n"
}

type failure struct {
	Kind    string `json:"kind"`
	Exit    int    `json:"exit"`
	Message string `json:"message"`
}

// JSON is one line: the fields of result, which is nil or marshals to an object, and "error" if outcome is one.
func JSON(result any, outcome error) (string, error) {
	objects := []any{result}
	if kind := fault.Of(outcome); outcome != nil {
		objects = append(objects, map[string]failure{"error": {kind.String(), int(kind), Safe(outcome.Error())}})
	}
	var members []string
	for _, object := range objects {
		text, err := json.Marshal(object)
		if err != nil {
			return "", err
		}
		if text[0] == '{' && len(text) > len("{}") {
			members = append(members, string(text[1:len(text)-1]))
		}
	}
	return "{" + strings.Join(members, ",") + "}\n", nil
}
