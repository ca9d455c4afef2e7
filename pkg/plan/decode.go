package plan

import (
	"errors"
	"io/fs"
	"math"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
	"time"
)

// decode stores n in v, strictly. The YAML library's own decoder knows neither
// columns nor which file of several a value came from. Messages call the value name.
func (l *loader) decode(n node, v reflect.Value, name string) {
	if !n.given() {
		if n.shape == null && v.Kind() == reflect.String {
			l.add(n.at, "leave it out, or write NULL in capitals for SQL", "%s is null, but has no inherited value to remove", name)
		}
		return
	}
	switch target := v.Addr().Interface().(type) {
	case *Template:
		l.decodeTemplate(n, target, name)
		return
	case *Check:
		if l.decodeShortCheck(n, target) {
			return
		}
	case *Stage:
		n = l.withoutStockCopy(n)
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		l.decode(n, v.Elem(), name)
	case reflect.Struct:
		l.decodeStruct(n, v, name)
	case reflect.Map:
		l.decodeMap(n, v, name)
	case reflect.Slice:
		l.decodeList(n, v, name)
	default:
		if l.expect(n, scalar, name) {
			if want, ok := decodeScalar(n.text, v); !ok {
				l.add(n.at, "write "+want, "%s cannot be %.80q", name, n.text)
			}
		}
	}
}

func (l *loader) expect(n node, want shape, name string) bool {
	fixes := map[shape]string{
		scalar:  "put the value in quotes if it holds `: ` or starts with { or [",
		list:    "write it as [first, second]",
		mapping: "write it as {key: value}",
	}
	if n.shape != want {
		l.add(n.at, fixes[want], "%s must be %s, not %s", name, want, n.shape)
	}
	return n.shape == want
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// decodeScalar also says what v takes. No number in a plan may be negative.
func decodeScalar(text string, v reflect.Value) (want string, ok bool) {
	digits := strings.ReplaceAll(text, "_", "")
	switch target := v.Addr().Interface().(type) {
	case *Size:
		return "a size such as 512 MiB", target.Set(text) == nil
	case *time.Duration:
		d, err := time.ParseDuration(text)
		*target = d
		return "a duration such as 90s, 15m or 336h (hours are the largest unit)", err == nil && d >= 0
	case *bool:
		*target, ok = booleans[strings.ToLower(text)]
		return "true or false", ok
	case *float64:
		f, err := strconv.ParseFloat(digits, 64)
		*target = f
		return "a number of 0 or more, such as 2.5", err == nil && f >= 0 && !math.IsInf(f, 0)
	case *int, *uint64:
		u, err := strconv.ParseUint(digits, 10, 63)
		v.Set(reflect.ValueOf(u).Convert(v.Type()))
		return "a whole number of 0 or more", err == nil
	default:
		v.SetString(strings.TrimSpace(text))
		return "", true
	}
}

func (l *loader) decodeList(n node, v reflect.Value, name string) {
	if !l.expect(n, list, name) {
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.children), len(n.children)))
	for i, item := range n.children {
		l.decodeRequired(item, v.Index(i), "an item of "+name)
	}
}

func (l *loader) decodeMap(n node, v reflect.Value, name string) {
	if !l.expect(n, mapping, name) {
		return
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, child := range n.children {
		value := reflect.New(v.Type().Elem()).Elem()
		l.decodeRequired(child, value, strconv.Quote(child.key)+" in "+name)
		v.SetMapIndex(reflect.ValueOf(child.key), value)
	}
}

func (l *loader) decodeRequired(n node, v reflect.Value, name string) {
	blank := n.shape == scalar && strings.TrimSpace(n.text) == ""
	if !n.given() || blank || n.shape != scalar && len(n.children) == 0 {
		l.add(n.at, "give it a value", "%s is empty", name)
		return
	}
	l.decode(n, v, name)
}

// decodeStruct takes the keys from the yaml tags. A field without omitempty is required.
func (l *loader) decodeStruct(n node, v reflect.Value, name string) {
	if !l.expect(n, mapping, name) {
		return
	}
	var known, missing []string
	for _, field := range reflect.VisibleFields(v.Type()) {
		key, option, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		value, child := v.FieldByIndex(field.Index), n.get(key)
		if field.Type == reflect.TypeFor[Position]() {
			value.Set(reflect.ValueOf(n.at))
		}
		if key == "" || key == "-" {
			continue
		}
		known = append(known, key)
		switch {
		case option == "omitempty":
			l.decode(child, value, key)
		case n.index(key) < 0:
			missing = append(missing, key)
		default:
			l.decodeRequired(child, value, key)
		}
	}
	for _, child := range n.children {
		if slices.Contains(known, child.key) {
			continue
		}
		fix := suggest(child.key, known)
		if child.key == "slice" {
			fix = "remove it: the copy is cut along the successor's partitions, and pace.chunk_rows and pace.chunk_bytes bound each chunk"
		}
		l.add(child.keyAt, fix, "unknown field %.80q in %s", child.key, name)
		// A misspelt field is one problem, not two.
		missing = slices.DeleteFunc(missing, func(key string) bool { return strings.Contains(fix, strconv.Quote(key)) })
	}
	for _, key := range missing {
		l.add(n.at, "add it", "%s has no %q", name, key)
	}
}

// decodeShortCheck reads `NAME` and `NAME: PARAMETER`, and reports whether n had either form.
func (l *loader) decodeShortCheck(n node, c *Check) bool {
	c.At = n.at
	switch {
	case n.shape == scalar:
		c.Name = n.text
	case n.shape == mapping && len(n.children) == 1 && n.index("name") < 0 && n.index("sql") < 0:
		c.Name = n.children[0].key
		if parameter := n.children[0]; c.Name == CheckFreeDisk && parameter.given() {
			l.decode(parameter, reflect.ValueOf(&c.Factor).Elem(), c.Name)
			return true
		} else if parameter.given() && slices.Contains(BuiltInChecks, c.Name) {
			l.add(parameter.at, "write the name alone", "check %q takes no parameter", c.Name)
		}
	}
	if c.Name == CheckFreeDisk || n.get("name").text == CheckFreeDisk {
		c.Factor = DefaultFreeDisk
	}
	return c.Name != ""
}

// withoutStockCopy drops the sql of a copy stage that names the stock template and has no such file of its own.
func (l *loader) withoutStockCopy(stage node) node {
	if sql := stage.get("sql"); stage.get("uses").text == string(Copy) && sql.text == "copy.sql.tmpl" {
		if _, err := l.read(beside(sql)); errors.Is(err, fs.ErrNotExist) {
			stage.children = slices.DeleteFunc(slices.Clone(stage.children), func(c node) bool { return c.key == sql.key })
		}
	}
	return stage
}

var templatePath = regexp.MustCompile(`(?i)^\S+\.(sql|tmpl)$`)

func (l *loader) decodeTemplate(n node, t *Template, name string) {
	if l.exhausted || !l.expect(n, scalar, name) {
		return
	}
	n.text = strings.TrimSpace(n.text)
	*t = Template{Name: n.at.String(), Text: n.text}
	if templatePath.MatchString(n.text) {
		text, err := l.read(beside(n))
		*t = Template{Name: n.text, Text: text}
		if err != nil {
			l.add(n.at, "paths are relative to "+path.Base(n.at.File), "cannot read the template %q: %v", beside(n), err)
			return
		}
		if !l.spend(n.at, len(text), 0) {
			return
		}
	}
	tree := parse.New(t.Name)
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(t.Text, "", "", map[string]*parse.Tree{}); err != nil {
		l.add(n.at, `close each {{ with }}, and write a literal {{ as {{"{{"}}`, "%s does not parse: %.200q", name, err)
	} else if Normalize(t.Text) == "" {
		l.add(n.at, "write a statement, or leave the field out", "%s holds no SQL", name)
	}
}
