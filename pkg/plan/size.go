package plan

import (
	"fmt"
	"regexp"

	"github.com/dustin/go-humanize"
)

// Size is a count of bytes, written as a number or as "4 GiB".
type Size uint64

// String rounds the size for people to read.
func (s Size) String() string { return humanize.IBytes(uint64(s)) }

// decimalComma matches a comma that separates no thousands. The parser drops it, and would read 1,5 GiB as 15.
var decimalComma = regexp.MustCompile(`,(\d{0,2}(\D|$)|\d{4})`)

// Set parses text, which makes *Size a command-line flag.
func (s *Size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || decimalComma.MatchString(text) {
		return fmt.Errorf("%q is not a size such as 512MiB or 1.5GiB", text)
	}
	*s = Size(bytes)
	return nil
}

// Type names the flag's value in help.
func (*Size) Type() string { return "size" }
