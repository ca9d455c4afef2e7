package plan

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// Size is a count of bytes, written as a number or as "4 GiB".
type Size uint64

// String rounds the size for people to read.
func (s Size) String() string { return humanize.IBytes(uint64(s)) }

// Set parses text, which makes *Size a command-line flag.
func (s *Size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil {
		return fmt.Errorf("%q is not a size such as 512MiB or 4GiB", text)
	}
	*s = Size(bytes)
	return nil
}

// Type names the flag's value in help.
func (*Size) Type() string { return "size" }
