// Package fault sorts errors by what the operator may do next.
package fault

import (
	"errors"
	"fmt"
)

// Kind is the class of an outcome. Its value is the process's exit code.
type Kind int

// The kinds of outcome.
const (
	None    Kind = iota
	Failed       // running the same command again is safe
	Usage        // bad usage or bad plan
	Refused      // the refused step changed nothing
	Gate         // a gate needs confirming
	Differs      // the data differs
	Unknown      // the outcome is unknown, or nodes disagree
)

func (k Kind) String() string {
	return [...]string{"done", "failed", "usage", "refused", "gate", "differs", "unknown"}[k]
}

// Errorf formats an error of this kind.
func (k Kind) Errorf(format string, args ...any) error { return k.Wrap(fmt.Errorf(format, args...)) }

// Wrap marks an error, if there is one, as being of this kind.
func (k Kind) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return &marked{err, k}
}

type marked struct {
	error
	kind Kind
}

func (m *marked) Unwrap() error { return m.error }

// Of is the outermost kind on an error. An unmarked error has Failed.
func Of(err error) Kind {
	if err == nil {
		return None
	}
	if m, ok := errors.AsType[*marked](err); ok {
		return m.kind
	}
	return Failed
}
