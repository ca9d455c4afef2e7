package plan_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/invopop/jsonschema"
	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"orchestrate/pkg/plan"
)

var update = flag.Bool("update", false, "rewrite docs/plan.schema.json")

const schemaFile = "../../docs/plan.schema.json"

func enum[S ~string](values []S) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	for _, v := range values {
		s.Enum = append(s.Enum, v)
	}
	return s
}

// generate describes one file. It requires no field, since a base may supply any.
func generate(t *testing.T) []byte {
	r := jsonschema.Reflector{
		FieldNameTag: "yaml", RequiredFromJSONSchemaTags: true, ExpandedStruct: true, Anonymous: true,
		Mapper: func(typ reflect.Type) *jsonschema.Schema {
			switch typ {
			case reflect.TypeFor[plan.Template]():
				return &jsonschema.Schema{Type: "string"}
			case reflect.TypeFor[plan.Kind]():
				return enum(plan.Kinds)
			case reflect.TypeFor[time.Duration]():
				return &jsonschema.Schema{Pattern: `^(0|([0-9.]+(ns|us|µs|ms|s|m|h))+)$`, Extras: types("string", "integer"), Maximum: "0"}
			case reflect.TypeFor[plan.Size]():
				return &jsonschema.Schema{Pattern: `^[0-9][0-9.,]* *[A-Za-z]*$`, Extras: types("string", "integer"), Minimum: "0"}
			}
			return nil
		},
	}
	if err := r.AddGoComments("orchestrate/pkg/plan", ".", jsonschema.WithFullComment()); err != nil {
		t.Fatal(err)
	}
	s := r.Reflect(&plan.Plan{})
	s.Title, s.Description = "orchestrate plan", "One plan file. `orchestrate validate` checks the rest: required fields, gates, and the order of stages."
	s.PatternProperties = map[string]*jsonschema.Schema{"^x-": {Description: "Ignored: a place for YAML anchors."}}
	s.Properties.Value("version").Const = plan.Version
	relax(s)

	freeDisk := &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
	freeDisk.Properties.Set(plan.CheckFreeDisk, &jsonschema.Schema{Type: "number", ExclusiveMinimum: "0"})
	s.Definitions["Check"] = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{enum(plan.BuiltInChecks), freeDisk, s.Definitions["Check"]}}

	out, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return append(out, '\n')
}

// types also admits null, with which a plan removes what it inherits.
func types(names ...string) map[string]any { return map[string]any{"type": append(names, "null")} }

// relax admits what the loader does: null anywhere, and any single value as text.
func relax(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	s.Description = strings.ReplaceAll(s.Description, "\n", " ")
	switch s.Type {
	case "":
	case "string":
		s.Extras = types("string", "number", "boolean")
	case "integer", "number":
		s.Extras, s.Minimum = types(s.Type), "0"
	default:
		s.Extras = types(s.Type)
	}
	s.Type = ""
	relax(s.Items)
	relax(s.AdditionalProperties)
	for _, definition := range s.Definitions {
		relax(definition)
	}
	for pair := s.Properties.Oldest(); pair != nil; pair = pair.Next() {
		relax(pair.Value)
	}
}

func TestSchemaIsCurrent(t *testing.T) {
	want := generate(t)
	if *update {
		if err := os.WriteFile(schemaFile, want, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(schemaFile); err != nil || string(got) != string(want) {
		t.Errorf("%s is stale (%v); run: go test ./pkg/plan -run Schema -update", schemaFile, err)
	}
}

func TestSchemaPassesShippedPlansAndCatchesSlips(t *testing.T) {
	schema, err := validator.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(document)
	}
	shipped, _ := filepath.Glob("../../plans/*.yaml")
	for _, file := range append(shipped, "../../plans/opik/base.yaml", "defaults.yaml") {
		text, err := os.ReadFile(file)
		if err == nil {
			err = validate(string(text))
		}
		if err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
	for _, slip := range []string{"nme: x", "version: 2", "stages: [{uses: cpy}]", "finalize: {soak: 14d}", "finalize: {soak: 14}", "finalize: {requires: [typo]}"} {
		if validate(slip) == nil {
			t.Errorf("the schema passes %q", slip)
		}
	}
}
