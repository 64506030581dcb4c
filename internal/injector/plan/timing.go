package plan

import (
	"math"
	"time"

	"github.com/healthbridge/healthbridge/internal/injector/model"
	"github.com/healthbridge/healthbridge/internal/injector/podspec"
)

const thresholdField = "failureThreshold"

// startupInterval is the interval of a check that only a startup probe asks for. Nothing reads it once the app has
// started, and until then the bridge polls again whenever a probe is about to fail.
const startupInterval = 30 * time.Second

// interval is half the period of a probe that runs for the container's whole life, so that each run reads a result
// that is newer than the last one did.
func interval(probe *model.Probe) time.Duration {
	if probe.Role == podspec.Startup {
		return startupInterval
	}
	return max(probe.Period()/2, time.Second)
}

// extendedFailures returns the failureThreshold that gives an app as long before a restart as this probe did, to
// within a second, and how long that was. The threshold is 0 if the probe's own will do.
//
// The probe waited for an app that was not there yet, and kubelet starts no run until the last has ended. The bridge
// answers at once, so the same number of runs can be over much sooner.
func extendedFailures(probe *model.Probe, w model.Waits) (threshold int32, allowedSeconds float64) {
	each := min(w.Limit, max(w.Connect, w.RPC))
	if probe.Role == podspec.Readiness || each <= time.Second {
		return 0, 0
	}
	last := min(w.Limit.Seconds(), w.Connect.Seconds()+w.RPC.Seconds()) // an app may appear late, and then answer slowly
	allowedSeconds = float64(probe.Failures()-1)*max(probe.Period(), each).Seconds() + last
	needed := math.Ceil((allowedSeconds-1)/probe.Period().Seconds()) + 1
	if needed <= float64(probe.Failures()) {
		return 0, 0
	}
	return int32(min(needed, math.MaxInt32)), allowedSeconds
}
