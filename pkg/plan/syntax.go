package plan

import (
	"errors"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// syntaxError places the parser's complaint, and names the usual causes.
func (l *loader) syntaxError(file, text string, err error) {
	complaint, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		complaint = &yaml.LoadError{Message: err.Error()}
	}
	if complaint.Stage == yaml.ReaderStage { // It counts bytes, and no lines.
		at := after(file, 1, strings.ToValidUTF8(text[:min(complaint.Mark.Index, len(text))], ""))
		l.add(at, "remove it, or save the file as UTF-8", "this character is not printable UTF-8")
		return
	}
	lines := strings.Split(text, "\n")
	at := Position{file, min(max(complaint.Mark.Line, 1), len(lines)), max(complaint.Mark.Column, 1)}
	line := lines[at.Line-1]
	if indent := len(line) - len(strings.TrimLeft(line, " ")); at.Column == indent+1 && strings.HasPrefix(line[indent:], "\t") {
		l.add(at, "YAML allows only spaces there", "the line is indented with a tab")
		return
	}
	// What is left open shows only further down, so the place to look is where it began.
	if start := complaint.ContextMark; start.Line > 0 && start.Line < at.Line && !strings.Contains(complaint.ContextMsg, "block") {
		at = Position{file, start.Line, start.Column}
	}
	// A no-break space makes plain text of a key, which can run on into the next line.
	first := max(at.Line-1, 1)
	switch before, _, nbsp := strings.Cut(strings.Join(lines[first-1:at.Line], "\n"), "\u00a0"); {
	case strings.HasPrefix(complaint.Message, "unknown anchor"):
		l.add(at, "define the anchor above it in the same file, or put the value in quotes", "this alias has no anchor")
	case strings.Contains(complaint.Message, "comment without"):
		l.add(at, "put a space before the #", "this comment touches the value before it")
	case nbsp:
		l.add(after(file, first, before), "replace it with a plain space", "invalid YAML at a no-break space: %s", complaint.Message)
	default:
		l.add(at, "from here on, check the indentation, and quote any value that holds `: ` or starts with a symbol",
			"invalid YAML: %s", complaint.Message)
	}
}

// after is the position that follows some text, which starts at the given line.
func after(file string, line int, text string) Position {
	lines := strings.Split(text, "\n")
	return Position{file, line + len(lines) - 1, utf8.RuneCountInString(lines[len(lines)-1]) + 1}
}
