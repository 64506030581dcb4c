package config

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/pflag"
)

// Doctor is the flags that `healthbridge doctor` has besides the bridge's.
type Doctor struct {
	EnvFile      string
	SettingsOnly bool
	JSON         bool
	// BridgeArgs are the other arguments, for [ParseBridge].
	BridgeArgs []string
}

func (d *Doctor) flags() *pflag.FlagSet {
	fs := newFlagSet("Flags")
	fs.Var(path(&d.EnvFile), "env-file", "take the variables from a service's settings file, and none from the shell")
	boolFlag(fs, &d.SettingsOnly, "settings-only", "only find out whether a bridge would start, without contacting the app")
	boolFlag(fs, &d.JSON, "json", "print each check's state, cause and fix as one line of JSON")
	return fs
}

// ParseDoctor reads doctor's own flags. The bridge's have to wait, since --env-file decides their variables.
func ParseDoctor(args []string) (Doctor, error) {
	var d Doctor
	own := d.flags()
	settings, words, err := fromArgs(merge(own, newBridgeDraft().flags()), args)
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
	if len(words) > 0 {
		d.BridgeArgs = append(append(d.BridgeArgs, "--"), words...)
	}
	return d, nil
}

// IsSetting says whether an entry of a process's environment may be one of the bridge's variables.
func IsSetting(entry string) bool { return strings.HasPrefix(entry, variablePrefix) }

// ListenAddress returns where a bridge listens, if it is given these variables and no flags.
func ListenAddress(getenv Getenv) string {
	return cmp.Or(strings.TrimSpace(getenv(variable("listen"))), defaultListen)
}
