package config

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/pflag"
	"github.com/spiffe/go-spiffe/v2/spiffeid"

	"github.com/healthbridge/healthbridge/bridge"
)

// scalar is a pflag.Value with a parser of our own, so that errors can name the fix. Unlike pflag's values it
// leaves its destination alone until it is set, which lets one layer of settings go on top of another.
type scalar[T comparable] struct {
	dest  *T
	kind  string // the placeholder in --help
	parse func(string) (T, error)
}

func (s scalar[T]) String() string { return fmt.Sprint(*s.dest) }
func (s scalar[T]) Type() string   { return s.kind }

func (s scalar[T]) Set(text string) error {
	value, err := s.parse(text)
	if err == nil {
		*s.dest = value
	}
	return err
}

// repeatable is a flag that can be given several times.
type repeatable interface{ each() []string }

// list is a repeatable pflag.Value. Its first value replaces those of a lower layer.
type list[T comparable] struct {
	dest  *[]T
	kind  string
	parse func(string) (T, error)
	// emptyClears makes "" mean no values, so that a --check can drop what it would inherit.
	emptyClears bool
	started     bool
}

func (l *list[T]) String() string { return strings.Join(l.each(), "\n") }
func (l *list[T]) Type() string   { return l.kind }

func (l *list[T]) Set(text string) error {
	if !l.started {
		*l.dest, l.started = nil, true
	}
	if text == "" && l.emptyClears {
		return nil
	}
	value, err := l.parse(text)
	if err == nil {
		*l.dest = append(*l.dest, value)
	}
	return err
}

func (l *list[T]) each() []string {
	texts := make([]string, len(*l.dest))
	for i, value := range *l.dest {
		texts[i] = fmt.Sprint(value)
	}
	return texts
}

func boolFlag(fs *pflag.FlagSet, dest *bool, name, usage string) {
	fs.VarPF(scalar[bool]{dest, "bool", parseBool}, name, "", usage).NoOptDefVal = "true"
}

func isBool(f *pflag.Flag) bool { return f.NoOptDefVal != "" }

func parseBool(text string) (bool, error) {
	value, err := strconv.ParseBool(strings.ToLower(strings.TrimSpace(text)))
	if err != nil {
		return false, errors.New("use true or false")
	}
	return value, nil
}

func verbatim(text string) (string, error) { return text, nil }

func path(dest *string) pflag.Value { return scalar[string]{dest, "PATH", verbatim} }

const (
	day     = 24 * time.Hour
	forever = time.Duration(1<<63 - 1)
)

func duration(dest *time.Duration, least, most time.Duration) pflag.Value {
	return scalar[time.Duration]{dest, "DURATION", func(text string) (time.Duration, error) {
		text = strings.ToLower(strings.TrimSpace(text))
		d, err := time.ParseDuration(text)
		if err != nil {
			if _, err := time.ParseDuration(text + "s"); err == nil && !strings.ContainsFunc(text, unicode.IsLetter) {
				return 0, fmt.Errorf("it needs a unit, such as %ss", text)
			}
			return 0, errors.New("write a duration, such as 500ms, 3s or 1m30s")
		}
		switch {
		case d < least:
			return 0, fmt.Errorf("use %v or more", least)
		case d > most:
			return 0, fmt.Errorf("use %v or less", most)
		}
		return d, nil
	}}
}

// zeroIsAtOnce is a duration flag whose destination is 0 while it is not given, so it stores a given 0 as 1ns.
type zeroIsAtOnce struct {
	pflag.Value
	dest *time.Duration
}

func (z zeroIsAtOnce) Set(text string) error {
	err := z.Value.Set(text)
	*z.dest = max(*z.dest, time.Nanosecond)
	return err
}

func count(dest *int) pflag.Value {
	return scalar[int]{dest, "N", func(text string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || n < 1 {
			return 0, errors.New("use a whole number, 1 or more")
		}
		return n, nil
	}}
}

func oneOf[T ~string](dest *T, kind string, choices ...T) pflag.Value {
	return scalar[T]{dest, kind, func(text string) (T, error) {
		choice := T(strings.ToLower(strings.TrimSpace(text)))
		if !slices.Contains(choices, choice) {
			return "", fmt.Errorf("use one of %v", choices)
		}
		return choice, nil
	}}
}

// parseHostName reads a name that is sent as the :authority, with or without a port.
func parseHostName(text string) (string, error) {
	text = strings.TrimSpace(text)
	if !printableASCII(text) || strings.ContainsAny(text, ` "/?#@\<>^{|}`+"`") {
		return "", errors.New("write a host name alone, such as app.example.com")
	}
	return text, nil
}

func parseUserAgent(text string) (string, error) {
	text = strings.TrimSpace(text)
	if strings.ContainsFunc(text, unicode.IsControl) {
		return "", errors.New("HTTP/2 cannot carry a control character; remove it")
	}
	return text, nil
}

func parseSPIFFEID(text string) (string, error) {
	text = strings.TrimSpace(text)
	if _, err := spiffeid.FromString(text); err != nil && text != "" {
		return "", fmt.Errorf("%w; write spiffe://trust-domain/path", err)
	}
	return text, nil
}

func parseListen(text string) (string, error) {
	text = strings.TrimSpace(text)
	host, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err == nil {
		_, err = bridge.ParseAddress(net.JoinHostPort(host, "1")) // checks the host alone, since a listener may have port 0
	}
	if err != nil || strings.EqualFold(host, "unix") {
		return "", errors.New("write :port or host:port, such as :8086 or 127.0.0.1:8086")
	}
	return text, nil
}

func printableASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}
