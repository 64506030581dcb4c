package twins_test

import (
	"cmp"
	"slices"
	"time"
)

// This file holds every way in which a converted pod may differ from its twin. The figures are written out, and
// not read from the planner or the bridge, so that a change there shows as a difference.

// exception is the name of a deliberate difference.
type exception string

const none exception = ""

// Where a converted probe may fail, or fail sooner, though its exec probe would not.
const (
	// Callers cause at most ten polls of a check in a second, so a request's poll may begin up to 100 ms late.
	delayedPoll exception = "a poll that began up to 100 ms late"
	// The bridge reaches an app within 100 ms of its listening, so it can hear a failure that grpc_health_probe sleeps through.
	noBackOff exception = "no back-off between dials"
)

// Where a converted pod may be restarted, though its twin is not, on runs that the exec probe would have failed too.
const (
	// The bridge waits longer for a reply than grpc_health_probe does by default, and does not back off between dials.
	// So a container can start on a SERVING that its twin's startup probe gave up on, and then meet its liveness probe.
	patientStart exception = "a start on a SERVING that the twin did not wait for"
	// The same, where the twin has not started and its startup probe fails for as long as the app's last phase goes on.
	// The twin would be restarted too, and is spared only because the scenario ends before its failureThreshold.
	twinCannotStart exception = "a start, where the twin is still on its way to a restart by its startup probe"
	// A run that outlasts the period delays the next, so one that takes longer or shorter moves the later ones.
	otherMoments exception = "runs at other moments"
	// A request that waits for a new worker asks the app later than the exec probe did.
	waitForWorker exception = "runs that waited for a worker"
)

// These are the most restarts that may fall under those exceptions, of each 45,000. The generator favours failing apps,
// and takes the worker away in one life of five. Runs of 100,000 twins have given 62 to 86, and 174 to 200. Each
// ceiling leaves room above that, since make soak picks a new seed each time.
const (
	perRestarts           = 45_000
	extraRestartCeiling   = 90  // for all but twinCannotStart
	earlierRestartCeiling = 230 // for twinCannotStart
)

const betweenPolls = 100 * ms

// Where a converted probe may pass, or take longer to fail, though its exec probe fails.

// A lost connection is no reason to restart an app, so liveness passes until the next poll has ended. That takes time
// only if the port stays open through a crash. Startup and readiness probes have no such exception.
const livenessAfterCrash exception = "liveness, until the first poll after a crash has ended"

// replyDeadline is the probe's -rpc-timeout, even beyond timeoutSeconds. Without one it is 3 s, not 1 s, which saves
// an app that is throttled.
func (p probe) replyDeadline() time.Duration { return cmp.Or(p.rpcTimeout, 3*second) }

// pollDeadline is the longest that a poll takes if the app freezes before it has shaken hands.
func (p probe) pollDeadline() time.Duration { return p.exec().connectTimeout + p.replyDeadline() }

// pollInterval is how long a pass is read from memory before the app is asked again.
func (p probe) pollInterval() time.Duration {
	if p.role == startup {
		return 30 * second
	}
	return max(p.period/2, second)
}

// excuseRestart returns the exception that explains why these failed runs restarted a pod whose twin was not restarted.
// It returns none if there is no such exception.
func excuseRestart(s scenario, p probe, pair pair, runs []run) exception {
	reason := none
	for _, r := range runs {
		needed, excused := excuse(p, pair.life, r)
		if !excused {
			return none
		}
		reason = cmp.Or(needed, reason)
	}
	last := runs[len(runs)-1]
	both := slices.Concat(pair.twin.runs[p.role], pair.converted.runs[p.role])
	outlastsPeriod := func(r run) bool { return r.began < last.began && r.ended-r.began >= p.period }
	failsForGood := func(other probe) bool {
		code, _ := other.exec().run(pair.life, pair.life.length())
		return other.role == startup && code != exitServing
	}
	switch {
	case p.role == liveness && pair.twin.started == never && slices.ContainsFunc(s.probes, failsForGood):
		return twinCannotStart
	case slices.ContainsFunc(slices.Concat(pair.converted.runs[startup], pair.converted.runs[p.role]), pair.life.outage.overlaps):
		return waitForWorker
	case reason != none:
		return reason
	case p.role == liveness && pair.twin.started > runs[0].began:
		return patientStart
	case slices.ContainsFunc(both, outlastsPeriod):
		return otherMoments
	}
	return none
}

// excuse returns the exception under which a run of a converted probe failed when it did, or none if it needs none.
// It returns false if no exception covers the run.
func excuse(p probe, l life, r run) (_ exception, excused bool) {
	reached := l.outage.reached(r)
	// A failure that comes early matters only if it lets kubelet count the next one sooner.
	due := max(r.ended, reached+p.period)
	fails := func(m execModel, latest time.Duration) bool {
		for began := reached; began <= latest; began += ms {
			if code, ended := m.run(l, began); code != exitServing && (ended <= due || p.role == readiness) {
				return true
			}
		}
		return false
	}

	model := p.exec()
	if fails(model, reached) {
		return none, true
	}
	if fails(model, reached+betweenPolls) {
		return delayedPoll, true
	}
	if min(model.connectTimeout, p.timeout) > second { // or else it dials only once
		for model.redial = ms / 2; model.redial <= betweenPolls; model.redial += ms / 2 {
			if fails(model, reached) {
				return noBackOff, true
			}
		}
	}
	return none, false
}
