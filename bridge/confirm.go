package bridge

import (
	"context"
	"time"
)

// freshFor is how long before a request a poll may have begun, and still fail it. It also limits the polls that
// callers can cause, to ten a second.
const freshFor = 100 * time.Millisecond

// inquiry is one request's view of one check.
type inquiry struct {
	*monitor
	arrived time.Time
	// seen is the verdict that the request would be answered from now.
	seen verdict
	// polls is how many results there had been on arrival.
	polls uint64
	// waiting and settled say that the request has begun to wait for this check, and that it has stopped.
	waiting, settled bool
}

func inquire(checks []*monitor, now time.Time) []inquiry {
	inquiries := make([]inquiry, len(checks))
	for i, m := range checks {
		v := m.asOf(now)
		inquiries[i] = inquiry{monitor: m, arrived: now, seen: v, polls: v.polls}
	}
	return inquiries
}

// confirm has the app asked again about each check that fails, all at the same time, and returns once no failure
// is worth waiting on.
func confirm(ctx context.Context, inquiries []inquiry, fails func(verdict) bool) {
	for {
		var recorded <-chan struct{}
		var until time.Time
		now := time.Now()
		for i := range inquiries {
			switch c, deadline := inquiries[i].pursue(now, fails); {
			case c == nil:
			case recorded == nil:
				recorded, until = c, deadline
			default: // this one must be looked at again too
				until = earliest(until, deadline, now.Add(freshFor))
			}
		}
		if recorded == nil || ctx.Err() != nil {
			return
		}
		waitUntil(ctx, recorded, until)
	}
}

// pursue brings seen up to date, and asks for a poll if the request needs one. It returns a channel that is closed at
// the next result and how long to wait for that, or nil if there is nothing to wait for.
func (q *inquiry) pursue(now time.Time, fails func(verdict) bool) (recorded <-chan struct{}, until time.Time) {
	if q.settled {
		return nil, until
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.seen = q.verdict.Load().asOf(now)
	if q.seen.polls == q.polls { // a pass that came since the request did is its own, whatever became of the connection
		q.seen = q.seen.vouched()
	}
	if q.seen.passes() || !fails(q.seen) {
		q.settled = q.waiting
		return nil, until
	}

	until = q.waitingEnds(now)
	if q.settled = !q.running || !now.Before(until); q.settled {
		return nil, until
	}
	q.waiting = true
	if q.recorded == nil {
		q.recorded = make(chan struct{})
	}
	return q.recorded, until
}

// waitingEnds returns until when a failure is worth waiting on, and asks for any poll that this takes. It is called
// with mu held.
func (q *inquiry) waitingEnds(now time.Time) time.Time {
	deadline, fresh := q.arrived.Add(q.ConfirmTimeout), q.arrived.Add(-freshFor)
	confirmed := !q.seen.withdrawn && !q.seen.began.Before(fresh)
	oldest, newest := q.inFlight.oldest, q.inFlight.newest
	hung := now.Sub(oldest) >= q.ConfirmTimeout
	switch {
	case confirmed && q.awaitsListener():
		return q.retryEnds(deadline)
	case confirmed:
		return now
	case oldest.IsZero():
		q.want(q.seen.began.Add(freshFor))
		return deadline
	case hung && !q.waiting && q.ReplyTimeout == 0 && !q.awaitsListener():
		return now
	case newest.Before(fresh):
		q.want(now)
		return deadline
	default:
		return earliest(deadline, newest.Add(q.ConfirmTimeout))
	}
}

func (q *inquiry) awaitsListener() bool { return q.ConnectWait > 0 && q.seen.unconnected }

// retryEnds is waitingEnds for an app that does not listen yet. A try that begins within ConnectWait may take until
// the deadline.
func (q *inquiry) retryEnds(deadline time.Time) time.Time {
	connectBy, next := q.arrived.Add(q.ConnectWait), q.seen.began.Add(freshFor)
	if q.seen.state == Rejected { // each redial can write a line in the server's log
		next = q.seen.began.Add(retryInterval)
	}
	switch oldest := q.inFlight.oldest; {
	case !oldest.IsZero() && !oldest.After(connectBy):
		return deadline
	case oldest.IsZero() && !next.After(connectBy) && !q.seen.at.After(connectBy):
		q.want(next)
		return deadline
	default:
		return earliest(deadline, connectBy)
	}
}

func earliest(first time.Time, others ...time.Time) time.Time {
	for _, t := range others {
		if t.Before(first) {
			first = t
		}
	}
	return first
}
