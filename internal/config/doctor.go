package config

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

// Doctor is the flags that `healthbridge doctor` has besides the bridge's.
type Doctor struct {
	EnvFile      string
	SettingsOnly bool
	LinesOnly    bool
	JSON         bool
	// Repeat is how many times each check is asked.
	Repeat int
	// BridgeArgs are the other arguments, for [ParseBridge].
	BridgeArgs []string
}

// mostRepeats is the limit of --repeat.
const mostRepeats = 100

func newDoctor() *Doctor { return &Doctor{Repeat: 1} }

func (d *Doctor) flags() *pflag.FlagSet {
	fs := newFlagSet()
	addFlag(fs, "env-file", path(&d.EnvFile), "Take the variables from a service's settings file, and none from the shell.")
	addFlag(fs, "settings-only", onOff(&d.SettingsOnly), "Only find out whether a bridge would start, without contacting the app.")
	addFlag(fs, "lines-only", onOff(&d.LinesOnly), "Only check --env-file for lines that would be ignored or misread, such as a comment after a value.\nThe systemd units run this check.")
	addFlag(fs, "json", onOff(&d.JSON), "Print each check's state, cause and fix as one line of JSON.")
	addFlag(fs, "repeat", count(&d.Repeat, 1), "Ask each check this many times (at most 100), each time on a new connection, and report every answer.\nA check that times out is not asked again.")
	return fs
}

// ParseDoctor reads doctor's own flags. It leaves the bridge's flags for later, since --env-file decides their variables.
func ParseDoctor(args []string) (Doctor, error) {
	d := newDoctor()
	own, all := d.flags(), newDraft().flags(anyFlag)
	all.AddFlagSet(own)
	settings, words, err := fromArgs(all, args)
	if err != nil {
		return Doctor{}, err
	}
	for _, s := range settings {
		if own.Lookup(s.name) == nil {
			d.BridgeArgs = append(d.BridgeArgs, s.source+"="+s.value)
		} else if err := apply(own, []setting{s}); err != nil {
			return Doctor{}, err
		}
	}
	if d.JSON && d.SettingsOnly {
		return Doctor{}, errors.New("--json reports on checks, and --settings-only makes none; keep one")
	}
	if d.LinesOnly && d.EnvFile == "" {
		return Doctor{}, needs("lines-only", "env-file")
	}
	if d.Repeat > mostRepeats {
		return Doctor{}, fmt.Errorf("--repeat: use %d or less", mostRepeats)
	}
	if len(words) > 0 {
		d.BridgeArgs = append(append(d.BridgeArgs, "--"), words...)
	}
	return *d, nil
}

// ListenAddress returns where a bridge listens, if it is given these variables and no flags.
func ListenAddress(getenv Getenv) string {
	return cmp.Or(strings.TrimSpace(getenv(variable("listen"))), defaultListen)
}
