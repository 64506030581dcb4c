package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/healthbridge/healthbridge/bridge"
)

// Check is a target with its name.
type Check struct {
	Name string
	Target
	// Refusal, if set, is why the check's settings cannot be used. The bridge runs, and reports the check as unknown.
	Refusal error
}

// String returns the value of a --check flag that describes c, to a bridge that has no other target flags.
func (c Check) String() string {
	fields := []string{"name=" + c.Name}
	for _, s := range c.settings() {
		fields = append(fields, s.name+"="+s.value)
	}
	return joinFields(fields)
}

// CheckKeys rewrites target flags, each one word, as the keys of a --check.
func CheckKeys(flags []string) string {
	fields := make([]string, len(flags))
	for i, flag := range flags {
		if flag = strings.TrimPrefix(flag, "--"); !strings.Contains(flag, "=") {
			flag += "=true"
		}
		fields[i] = flag
	}
	return joinFields(fields)
}

// Bind returns c as the library takes it, reaching its server through target.
func (c Check) Bind(target bridge.Target) bridge.Check {
	target.Method, target.OKCodes, target.AnyStatus = c.Method, c.OKCodes, c.AnyStatus
	return bridge.Check{
		Name:             c.Name,
		Target:           target,
		Service:          c.Service,
		Interval:         c.Interval,
		Timeout:          c.Timeout,
		ReplyTimeout:     c.ReplyTimeout,
		ConfirmTimeout:   c.ConfirmTimeout,
		ConnectWait:      c.ConnectWait,
		MaxConnectionAge: cmp.Or(c.MaxConnectionAge, time.Nanosecond),
		Watch:            c.Watch,
	}
}

// parseCheck reads one --check on top of the flags in d. It gives one check for each service.
func parseCheck(d draft, text string, getenv Getenv) ([]Check, error) {
	fields, err := splitFields(text)
	if err != nil {
		return nil, err
	}
	var name string
	fs := d.flags()
	boolFlag(fs, new(bool), ExpandKey, "")
	fs.Var(scalar[string]{&name, "NAME", verbatim}, "name", "")

	layer := make([]setting, len(fields))
	for i, field := range fields {
		key := field.key()
		_, value, hasValue := strings.Cut(field.text, "=")
		switch f := fs.Lookup(key); {
		case f == nil && !hasValue && i > 0 && layer[i-1].name == "ok-codes": // the list goes on
			key, value = "ok-codes", field.text
		case f == nil && (!hasValue || i > 0 && layer[i-1].name == "rpc-header"):
			// The field may be the rest of a secret header, so the error does not show it.
			return nil, fmt.Errorf(`field %d is not a known key=value; a field that holds a comma goes in double quotes, as in "rpc-header=a: b,c"`, i+1)
		case f == nil:
			return nil, unknownFlag(fs, key, "key", "")
		case !hasValue && !isBool(f):
			return nil, fmt.Errorf("%s needs a value; write %[1]s=%s", key, f.Value.Type())
		case !hasValue:
			value = "true"
		case !field.quoted && hidesKey(value):
			// It would be taken as a name or a service, and the check would go to the default address.
			return nil, fmt.Errorf("the value of %s runs into another key; put commas between keys, or put the field in double quotes", key)
		case !field.quoted:
			value = strings.TrimSpace(value)
		}
		layer[i] = setting{name: key, value: value, source: key}
	}
	var refusal error
	if slices.ContainsFunc(layer, func(s setting) bool { return s.name == ExpandKey }) && !turnsOff(layer, ExpandKey) {
		layer, refusal = expandVariables(layer, getenv)
	}
	if err := d.apply(fs, layer); err != nil {
		return nil, err
	}
	if name != "" && len(d.services) > 1 {
		return nil, fmt.Errorf("the name %q would cover %d services; give this check one service=", name, len(d.services))
	}
	checks, err := d.checks(name)
	for i := range checks {
		checks[i].Refusal = refusal
	}
	return checks, err
}

// hidesKey says whether a value holds a space or a semicolon and then a key, as in "db addr=:9000".
func hidesKey(value string) bool {
	words := strings.FieldsFunc("."+strings.TrimSpace(value), func(r rune) bool { return r == ';' || unicode.IsSpace(r) })
	return slices.ContainsFunc(words[1:], func(word string) bool {
		key := field{text: word}.key()
		return strings.Contains(word, "=") && (key == "name" || new(draft).flags().Lookup(key) != nil)
	})
}

// checks finishes d. An empty name means that each check is named after its service.
func (d *draft) checks(name string) ([]Check, error) {
	if err := d.validate(); err != nil {
		return nil, err
	}
	if d.Timeout <= 0 || d.Timeout > day { // a sum can overflow
		return nil, fmt.Errorf("--connect-timeout %v and --rpc-timeout %v come to over 24h; use less", d.connectBudget(), d.rpcBudget())
	}
	services := d.services
	if len(services) == 0 {
		services = []string{""}
	}
	checks := make([]Check, len(services))
	for i, service := range services {
		checks[i] = Check{Name: bridge.Check{Name: name, Service: service}.WithDefaults().Name, Target: d.Target}
		checks[i].Service = service
	}
	return checks, nil
}

type field struct {
	text   string
	quoted bool
}

func (f field) key() string {
	key, _, _ := strings.Cut(f.text, "=")
	return strings.TrimLeft(strings.ToLower(strings.TrimSpace(key)), "-")
}

// splitFields splits one CSV record, and skips empty fields. encoding/csv will not do: it rewrites line ends
// inside quotes, and does not say which fields had quotes and so must keep their spaces.
func splitFields(text string) ([]field, error) {
	const quoting = `quote a whole field and double the quotes inside it, as in "rpc-header=a: ""b"",c"`
	var fields []field
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		var f field
		if f.quoted = text[0] == '"'; f.quoted {
			var closed bool
			if f.text, text, closed = cutQuoted(text[1:]); !closed {
				return nil, errors.New("a quote is not closed; " + quoting)
			}
			var extra string
			if extra, text, _ = strings.Cut(text, ","); strings.TrimSpace(extra) != "" {
				return nil, errors.New("there is text after a closing quote; " + quoting)
			}
		} else if f.text, text, _ = strings.Cut(text, ","); strings.Contains(f.text, `"`) {
			return nil, errors.New("there is a quote inside a field; " + quoting)
		}
		if strings.TrimSpace(f.text) != "" {
			fields = append(fields, f)
		}
	}
	if len(fields) == 0 {
		return nil, errors.New("it is empty; write keys and values, such as name=db,addr=:9000")
	}
	return fields, nil
}

// cutQuoted reads up to the closing quote. Two quotes in a row stand for one.
func cutQuoted(text string) (inside, rest string, closed bool) {
	var b strings.Builder
	for {
		part, after, found := strings.Cut(text, `"`)
		b.WriteString(part)
		if !strings.HasPrefix(after, `"`) {
			return b.String(), after, found
		}
		b.WriteByte('"')
		text = after[1:]
	}
}

// joinFields writes the record that splitFields reads.
func joinFields(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quoteField(text)
	}
	return strings.Join(quoted, ",")
}

func quoteField(text string) string {
	_, value, _ := strings.Cut(text, "=")
	if strings.ContainsAny(value, "\",\r\n") || value != strings.TrimSpace(value) || hidesKey(value) {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}
