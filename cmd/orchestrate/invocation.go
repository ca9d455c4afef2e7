package main

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

var (
	// credentials matches an argument, or the value in --flag=value, that is an address with a password.
	credentials  = regexp.MustCompile(`(?is)^(-[\w-]*[= ]?|\w+=)?(\s*[\w+.-]*:/.*(@|pass\w*=)|[\w.-]+:[^\s/]*@|[\w.:/-]*\?\S*password=)`)
	passwordFlag = regexp.MustCompile(`(?i)^(-+|\w*_)?(passw\w*[=:]|pwd=)|^-+(pass|pwd)`)
	secretOption = regexp.MustCompile(`(?i)pas+w|pwd|secret|token|proxy`)
	shellWord    = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
)

// strayPassword refuses a password anywhere but in --dsn before anything can repeat it, as a file name,
// a bad value or an unknown command. It reads the line as the command will, since a flag that lacks its
// value takes the --dsn behind it for one.
func strayPassword(cmd *cobra.Command, args []string) error {
	for i := 0; i < len(args); i++ {
		name, _, joined := strings.Cut(args[i], "=")
		words := args[i : i+1]
		flag := cmd.Flags().Lookup(strings.TrimPrefix(name, "--"))
		if flag != nil && name != flag.Name && !joined && flag.NoOptDefVal == "" && i+1 < len(args) {
			words = args[i : i+2]
			i++
		}
		if flag != nil && name == "--dsn" && !slices.Contains(args[:i], "--") {
			continue
		}
		if slices.ContainsFunc(words, credentials.MatchString) || slices.ContainsFunc(words, passwordFlag.MatchString) {
			return errors.New("an argument seems to hold a password, so it is not shown. " +
				"A command that connects takes a DSN from --dsn or CLICKHOUSE_DSN, and a password from CLICKHOUSE_PASSWORD")
		}
	}
	return nil
}

// invocation is the command line as a shell takes it, without --confirm and without passwords.
func invocation(args []string) string {
	words := []string{"orchestrate"}
	for i := 0; i < len(args); i++ {
		switch flag, value, joined := strings.Cut(args[i], "="); {
		case flag == "--confirm" && !joined:
			i++
		case flag == "--confirm":
		case flag == "--dsn" && joined:
			words = append(words, "--dsn="+shellQuote(withoutPassword(value)))
		case i > 0 && args[i-1] == "--dsn":
			words = append(words, shellQuote(withoutPassword(args[i])))
		default:
			words = append(words, shellQuote(args[i]))
		}
	}
	return strings.Join(words, " ")
}

// withoutPassword leaves a DSN that works again with CLICKHOUSE_PASSWORD.
func withoutPassword(dsn string) string {
	u, err := url.Parse(dsn)
	if err != nil || u.Opaque != "" || strings.Contains(u.Path+u.Fragment, "@") {
		return "DSN" // the password could be anywhere in it
	}
	if u.User != nil {
		u.User = url.User(u.User.Username())
	}
	options := u.Query()
	for name := range options {
		if secretOption.MatchString(name) {
			options.Del(name)
		}
	}
	u.RawQuery, u.Fragment = options.Encode(), ""
	return u.String()
}

func shellQuote(word string) string {
	if shellWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
