package plan

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileBytes bounds each file that a person writes: a plan, a template or a migration.
const MaxFileBytes = 1 << 20

// ReadText returns such a file as UTF-8, with LF line ends and no byte order mark.
func ReadText(source io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(source, MaxFileBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxFileBytes {
		return "", fmt.Errorf("it is larger than the limit of %s", Size(MaxFileBytes))
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if strings.Contains(text, "\x00") {
		return "", errors.New("it holds NUL bytes, as UTF-16 without a byte order mark does. Save it as UTF-8")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), err
}
