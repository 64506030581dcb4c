package config

import (
	"fmt"
	"slices"
	"strings"
)

// MisreadValues returns a warning for each of the bridge's settings whose value seems to hold a comment or a list.
// Both are taken as part of one value. No warning shows a value, which may be a secret.
func MisreadValues(args []string, getenv Getenv) (warnings []string) {
	fs := newBridgeDraft().flags()
	fromFlags, _, _ := fromArgs(fs, args) // ParseBridge reports the error
	for _, s := range slices.Concat(fromVariables(fs, getenv), fromFlags) {
		isVariable := s.source == variable(s.name)
		_, repeats := fs.Lookup(s.name).Value.(repeatable)
		separator := listSeparator(s)
		switch {
		case isVariable && holdsComment(s):
			warnings = append(warnings, fmt.Sprintf(
				"%s holds a #, and what follows is part of its value; give a comment a line of its own", s.source))
		case separator != "":
			fix := "give it one"
			if repeats && isVariable {
				fix = "put each on a line of its own, inside quotes"
			} else if repeats {
				fix = "repeat the flag for each"
			}
			warnings = append(warnings, fmt.Sprintf("%s holds %s, but is read as one value and not as a list; %s", s.source, separator, fix))
		}
	}
	return slices.Compact(warnings)
}

// holdsComment does not look for a space before the #, since systemd drops the one that follows a closing quote.
func holdsComment(s setting) bool {
	if strings.Contains(s.name+s.value, "rpc-header") { // a token may hold a #
		return strings.Contains(s.value, " #") || strings.Contains(s.value, "# ")
	}
	return strings.Contains(s.value, "#")
}

// listSeparator names what parts the items of a list in a setting that takes none, or is empty.
func listSeparator(s setting) string {
	switch {
	case slices.Contains([]string{"check", "ok-codes", "rpc-header", "user-agent"}, s.name):
		return ""
	case strings.Contains(s.value, ","):
		return "a comma"
	case strings.Contains(s.value, ";"):
		return "a semicolon"
	case s.name == "service" && len(strings.Fields(s.value)) > 1:
		return "a space"
	default:
		return ""
	}
}
