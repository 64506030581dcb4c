package bridge

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	maxHistory = 16
	// retryInterval caps the interval while the app does not answer, so that a long one does not slow a start or a recovery.
	retryInterval = time.Second
)

// rules are the settings that turn results into a verdict.
type rules struct {
	interval, expiry                   time.Duration
	failureThreshold, successThreshold int
}

// verdict is all that is known about a check. It is a value, replaced whole after each poll, so a request
// takes no lock.
type verdict struct {
	rules
	result
	polls    uint64    // how many results have come from polls
	finished time.Time // when the poller last showed life
	since    time.Time
	history  []Change

	// withdrawn says that state is Serving, but that the process which said so is gone.
	withdrawn bool

	ready  bool
	streak int // polls in a row that disagree with ready
	// nextCount is when a poll must begin, at the earliest, to add to a streak. Without it, polls that callers
	// cause would use up a threshold in a fraction of the time that it stands for.
	nextCount time.Time
}

func newVerdict(r rules, now time.Time) verdict {
	return verdict{rules: r, result: result{state: Unknown, cause: "no result yet", at: now}, finished: now, since: now}
}

// asOf returns the verdict as it stands at now. Expiry is judged here, when the result is read, so that it
// holds whatever has become of the poller.
func (v verdict) asOf(now time.Time) verdict {
	end := v.at.Add(v.expiry)
	if !v.polled() || v.state == Unknown || now.Before(end) {
		return v
	}
	v = v.enter(Unknown, fmt.Sprintf("the last result, %s, has expired", v.state), end)
	v.ready, v.streak = false, 0
	return v
}

// vouched returns the verdict without a pass whose process is gone, since another may now be at its address. That is
// no news about the app, so the state stays, liveness passes, and no threshold counts it.
func (v verdict) vouched() verdict {
	if v.state == Serving && v.from != nil && v.from.isGone() {
		v.withdrawn, v.ready = true, false
	}
	return v
}

// passes says whether /healthz does.
func (v verdict) passes() bool { return v.state == Serving && !v.withdrawn }

func (v verdict) polled() bool { return v.polls > 0 }

// after returns the verdict once r, which was recorded at now, has been counted.
func (v verdict) after(r result, now time.Time) verdict {
	v = v.enter(r.state, r.cause, r.at)
	if r.expiries == (expiries{}) {
		r.expiries = v.expiries // an alert on an expired certificate must not clear when handshakes start to fail
	}
	v.result, v.polls, v.finished = r, v.polls+1, now

	threshold := v.successThreshold
	if v.ready {
		threshold = v.failureThreshold
	}
	switch {
	case r.state == NotServing, r.state == Unknown:
		v.ready, v.streak = false, 0
	case v.ready == (r.state == Serving):
		v.streak = 0
	case v.streak > 0 && r.began.Before(v.nextCount):
	case v.streak+1 >= threshold:
		v.ready, v.streak = !v.ready, 0
	default:
		v.streak, v.nextCount = v.streak+1, r.began.Add(v.interval)
		if r.state == Unreachable { // a threshold counts these by the second, so that a dead app is not sent traffic for long
			v.nextCount = r.began.Add(min(v.interval, retryInterval))
		}
	}
	return v
}

// stopped returns the verdict of a check that is polled no more.
func (v verdict) stopped(now time.Time) verdict {
	const cause = "the bridge has stopped"
	if v.polled() {
		v = v.asOf(now).enter(Unknown, cause, now)
	}
	v.cause, v.ready, v.streak = cause, false, 0
	return v
}

// nextPoll returns when the timer should start the next poll.
func (v verdict) nextPoll() time.Time {
	interval := v.interval
	// A server that answers is spared: a Check may cost it a query, and each redial that it rejects a line in its log.
	if v.withdrawn || v.state == Unreachable || v.state == Timeout || v.state == Unknown {
		interval = min(interval, retryInterval)
	}
	if due := v.began.Add(interval); v.streak == 0 || due.Before(v.nextCount) {
		return due
	}
	return v.nextCount
}

// changedBy says whether a result in this state is news. The first one always is.
func (v verdict) changedBy(state State) bool { return state != v.state || !v.polled() }

func (v verdict) enter(state State, cause string, at time.Time) verdict {
	if v.changedBy(state) {
		if at.After(v.since) {
			v.since = at
		}
		kept := v.history[max(len(v.history)+1-maxHistory, 0):]
		v.history = append(slices.Clip(kept), Change{Time: v.since, State: state, Cause: cause})
	}
	v.state, v.cause = state, cause
	return v
}

// stalled says whether the poller has stopped, as opposed to finding the app unwell.
func (v verdict) stalled(now time.Time) bool { return now.Sub(v.finished) >= 2*v.expiry }

// answer is one check's part in a reply.
type answer struct {
	code   int
	reason string // "STATE: cause", if it fails
}

func (v verdict) answer(code int) answer {
	if code == http.StatusOK {
		return answer{code: code}
	}
	return answer{code, string(v.state) + ": " + v.cause}
}

func (v verdict) health() answer {
	if v.withdrawn {
		return answer{http.StatusServiceUnavailable, string(Unknown) + ": the connection broke, and no poll has ended since"}
	}
	return v.answer(v.state.healthCode())
}

func (v verdict) readiness() answer {
	switch {
	case v.ready:
		return answer{code: http.StatusOK}
	case v.passes():
		return answer{http.StatusServiceUnavailable, fmt.Sprintf("%s: only %d of %d polls in a row so far", Serving, v.streak, v.successThreshold)}
	default:
		return v.health()
	}
}
