package config

import (
	"sync"

	"github.com/spf13/pflag"
)

// FlagFacts describe the flags to the injector, which reads command lines that it knows only in part.
type FlagFacts struct {
	// TakesValue is true for each of the bridge's flags that is no switch.
	TakesValue map[string]bool
	// TargetOrder gives each target flag's place in [Target.Args].
	TargetOrder map[string]int
	// Variables holds the flag that each variable sets.
	Variables map[string]string
}

var (
	flagFactsOnce sync.Once
	flagFacts     FlagFacts
)

// Flags returns the facts of all flags, which callers share and must not change.
func Flags() FlagFacts {
	flagFactsOnce.Do(func() {
		flagFacts = FlagFacts{map[string]bool{}, map[string]int{}, map[string]string{}}
		newBridgeDraft().flags().VisitAll(func(f *pflag.Flag) {
			flagFacts.TakesValue[f.Name] = !isBool(f)
			flagFacts.Variables[variable(f.Name)] = f.Name
		})
		new(draft).flags().VisitAll(func(f *pflag.Flag) { flagFacts.TargetOrder[f.Name] = len(flagFacts.TargetOrder) })
	})
	return flagFacts
}

// Accepts says whether a target flag takes this value, whatever the other flags are.
func Accepts(flag, value string) bool { return tryValue(setting{name: flag, value: value}) == nil }
