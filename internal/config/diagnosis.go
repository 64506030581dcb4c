package config

import "github.com/healthbridge/healthbridge/bridge"

// Diagnosis is the one line that `healthbridge doctor --json` prints, and the kubectl plugin reads from a container's
// log. The two may be of different releases, so a field is never renamed or removed.
type Diagnosis struct {
	Checks []CheckDiagnosis `json:"checks"`
}

// CheckDiagnosis is what one check found.
type CheckDiagnosis struct {
	Name string `json:"name"`
	Addr string `json:"addr"`
	// State is what a bridge would report.
	State bridge.State `json:"state"`
	// Seconds is how long it took to find that out.
	Seconds float64 `json:"seconds"`

	// Layer is the step that failed. It and the fields below are empty if none did.
	Layer string `json:"layer,omitempty"`
	Cause string `json:"cause,omitempty"`
	Fix   string `json:"fix,omitempty"`
	// Flags belong to Fix. They replace those of the same name, or are added.
	Flags []string `json:"flags,omitempty"`
}
