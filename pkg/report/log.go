// Package report shows a run to people and to programs: its events as log lines and a progress bar,
// and its results as text, Markdown and JSON. Text from plans, keys and the server stays text in each.
package report

import (
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"

	"orchestrate/pkg/event"
)

// progressEvery keeps the log of a copy that takes days readable.
const progressEvery = 5 * time.Second

// Options tune a Log.
type Options struct {
	// JSON writes each line as an object, and draws no bar.
	JSON bool
	// Verbose adds each statement.
	Verbose bool
}

// Log writes events as lines and, on a terminal, progress as a bar below them.
type Log struct {
	out      io.Writer
	json     bool
	terminal bool
	logger   *zap.Logger

	mu  sync.Mutex
	bar *bar
	// task was last reported at the time shown.
	task  string
	shown time.Time
	// waiting is why the work waits now. told holds the reasons that this stage has logged, less their figures.
	waiting string
	told    map[string]bool
}

// NewLog logs to out. The caller closes the Log before it writes there itself.
func NewLog(out io.Writer, opts Options) *Log {
	l := &Log{out: out, json: opts.JSON, terminal: isTerminal(out), told: map[string]bool{}}
	config := zapcore.EncoderConfig{
		TimeKey: "time", LevelKey: "level", MessageKey: "message", ConsoleSeparator: " ",
		EncodeTime: zapcore.RFC3339TimeEncoder, EncodeLevel: zapcore.LowercaseLevelEncoder,
	}
	encoder := zapcore.NewJSONEncoder(config)
	if !opts.JSON {
		if l.terminal {
			config.EncodeTime = zapcore.TimeEncoderOfLayout(time.TimeOnly)
		}
		if l.draws() && os.Getenv("NO_COLOR") == "" {
			config.EncodeLevel = zapcore.LowercaseColorLevelEncoder
		}
		encoder = zapcore.NewConsoleEncoder(config)
	}
	level := zap.InfoLevel
	if opts.Verbose {
		level = zap.DebugLevel
	}
	l.logger = zap.New(zapcore.NewCore(encoder, zapcore.AddSync(aboveBar{l}), level))
	return l
}

func isTerminal(stream io.Writer) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// draws reports whether the cursor may be moved.
func (l *Log) draws() bool { return l.terminal && !l.json && os.Getenv("TERM") != "dumb" }

// aboveBar writes lines so that they do not tear the bar. The Log's lock is held.
type aboveBar struct{ *Log }

func (w aboveBar) Write(line []byte) (int, error) {
	if w.bar != nil {
		// The echo of a key, such as ^C, leaves the cursor inside the line that the bar had.
		_, err := w.bar.container.Write(append([]byte{'\r'}, line...))
		return len(line), err
	}
	return w.out.Write(line)
}

// Events is where a run sends its events.
func (l *Log) Events() event.Sink { return l.emit }

// Close takes the bar away.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endTask()
}

func (l *Log) emit(e event.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch e := e.(type) {
	case event.Started:
		l.endTask()
		clear(l.told)
		l.line(zap.InfoLevel, "started", e.Stage+": started", zap.String("stage", e.Stage))
	case event.Finished:
		l.endTask()
		l.line(zap.InfoLevel, "finished", e.Stage+": finished in "+seconds(e.Took.Seconds()), zap.String("stage", e.Stage), zap.Float64("seconds", e.Took.Seconds()))
	case event.Info:
		l.line(zap.InfoLevel, "info", e.Text)
	case event.Note:
		l.line(zap.InfoLevel, "note", "note for "+e.Stage+": "+e.Text, zap.String("stage", e.Stage))
	case event.Warning:
		l.line(zap.WarnLevel, "warning", e.Text)
	case event.Statement:
		if l.logger.Level().Enabled(zap.DebugLevel) {
			l.line(zap.DebugLevel, "statement", e.SQL, zap.String("query_id", e.ID))
		}
	case event.Throttled:
		l.throttled(e.Reason)
	case event.Progress:
		l.progress(e)
	}
}

// line logs one message. Its further lines are indented, so that none can pass for an entry of its own.
func (l *Log) line(level zapcore.Level, kind, message string, fields ...zap.Field) {
	if message = Safe(strings.TrimSpace(message)); l.json {
		l.logger.Log(level, message, append(fields, zap.String("event", kind))...)
	} else {
		l.logger.Log(level, strings.ReplaceAll(message, "\n", "\n    "))
	}
}

func (l *Log) throttled(reason string) {
	if l.waiting = reason; l.bar != nil {
		l.bar.wait(reason)
	}
	gist := strings.Join(strings.FieldsFunc(reason, func(r rune) bool { return !unicode.IsLetter(r) }), " ")
	if reason != "" && !l.told[gist] {
		l.told[gist] = true
		l.line(zap.WarnLevel, "throttled", waiting(reason), zap.String("reason", reason))
	}
}

func (l *Log) progress(p event.Progress) {
	if p.Task != l.task {
		l.endTask()
		l.task, l.shown = p.Task, time.Now()
	}
	switch {
	case p.Done >= p.Total:
		l.endTask()
	case l.draws():
		if l.bar == nil {
			l.bar = newBar(l.out, p)
			l.bar.wait(l.waiting)
		}
		l.bar.show(p)
	case time.Since(l.shown) >= progressEvery:
		l.shown = time.Now()
		l.line(zap.InfoLevel, "progress", p.Task+": "+progress(p), zap.Any("progress", p))
	}
}

func (l *Log) endTask() {
	if l.bar != nil {
		l.bar.close()
	}
	l.bar, l.task = nil, ""
}
