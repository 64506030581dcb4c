package bridge

import (
	"context"
	"fmt"
	"time"

	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
)

const (
	// retryInterval caps the interval while the app or the credentials are absent, so that a long one does
	// not slow a start.
	retryInterval = time.Second
	// maxLateness is how far past its deadline a poll may end. Beyond it, the bridge itself was not running.
	maxLateness = 500 * time.Millisecond
	// maxAttempts bounds the connections of one poll, against a server that drops each one.
	maxAttempts = 3
	// triggerBurst is how many polls events may cause in a row. One more is earned in each interval.
	triggerBurst = 3
)

// result is the outcome of one poll.
type result struct {
	state    State
	cause    string
	at       time.Time // when it ended, but no later than its deadline
	latency  time.Duration
	expiries expiries
}

// poller polls one check. Its fields belong to the goroutine in run.
type poller struct {
	Check
	record func(result)

	conn     *Conn // nil between connections
	dialled  time.Time
	watching bool

	changed chan struct{} // from the Watch
	budget  budget
}

func newPoller(check Check, record func(result)) *poller {
	return &poller{Check: check, record: record, changed: make(chan struct{}, 1), budget: budget{refill: check.Interval}}
}

func (p *poller) run(ctx context.Context) {
	defer p.disconnect()
	for {
		start := time.Now()
		r := p.poll(ctx, start)
		if ctx.Err() != nil {
			return // a poll that was cut short says nothing about the app
		}
		p.record(r)

		interval := p.Interval
		if r.state == Unreachable || r.state == Unknown {
			interval = min(interval, retryInterval)
		}
		if r.state != Serving && r.state != NotServing {
			p.disconnect()
		}
		if !p.wait(ctx, start.Add(interval)) {
			return
		}
	}
}

// wait returns when the next poll is due, or sooner on an event that the budget allows, or false when ctx ends.
func (p *poller) wait(ctx context.Context, due time.Time) bool {
	timer := time.NewTimer(time.Until(due))
	defer timer.Stop()
	for {
		var lost <-chan struct{}
		if p.conn != nil {
			lost = p.conn.usable.Done()
		}
		select {
		case <-ctx.Done():
			return false
		case <-timer.C:
			return true
		case <-lost:
			p.disconnect() // whatever the budget says: the app may be waiting for this to stop
		case <-p.changed:
		}
		if p.budget.spend(time.Now()) {
			return true
		}
	}
}

func (p *poller) poll(ctx context.Context, start time.Time) result {
	deadline := start.Add(p.Timeout)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	status, err := p.ask(ctx, start)

	end := time.Now()
	r := result{state: Serving, at: end, latency: end.Sub(start)}
	if p.conn != nil {
		r.expiries = p.conn.expiries
	}
	late := end.Sub(deadline)
	if late > 0 {
		r.at = deadline
	}
	switch {
	case late > maxLateness:
		r.state, r.cause = Unknown, fmt.Sprintf("the bridge was stalled: a poll ended %v past its deadline", late.Round(time.Millisecond))
	case err != nil:
		r.state, r.cause = err.State, err.Cause
	case status != healthpb.HealthCheckResponse_SERVING:
		r.state, r.cause = NotServing, "the server says "+status.String()
	}
	return r
}

// ask makes one Check. A routine GOAWAY is no failure, so it redials if the connection is lost on the way.
func (p *poller) ask(ctx context.Context, start time.Time) (servingStatus, *Error) {
	ctx, err := p.Target.withHeaders(ctx)
	if err != nil {
		return 0, err
	}
	if p.conn != nil && (p.conn.Lost() || start.Sub(p.dialled) >= p.MaxConnectionAge) {
		p.disconnect()
	}
	for attempt := 1; ; attempt++ {
		if p.conn == nil {
			if p.conn, err = dial(ctx, p.Target, func(Layer) {}); err != nil {
				return 0, err
			}
			p.dialled = start
		}
		status, err := p.conn.check(ctx, p.Service)
		if err == nil {
			p.ensureWatch(ctx, status)
			return status, nil
		}
		if !p.conn.Lost() || err.State == Timeout || attempt == maxAttempts {
			return 0, err
		}
		p.disconnect()
	}
}

// ensureWatch opens at most one Watch on each connection.
func (p *poller) ensureWatch(ctx context.Context, status servingStatus) {
	if !p.Watch || p.watching {
		return
	}
	p.watching = true
	headers, _ := metadata.FromOutgoingContext(ctx)
	p.conn.watch(headers, p.Service, status, func() {
		select {
		case p.changed <- struct{}{}:
		default:
		}
	})
}

func (p *poller) disconnect() {
	if p.conn != nil {
		p.conn.Close()
		p.conn, p.watching = nil, false
	}
}

// budget is a token bucket for triggered polls.
type budget struct {
	refill time.Duration
	fullAt time.Time
}

func (b *budget) spend(now time.Time) bool {
	owed := max(b.fullAt.Sub(now), 0)
	if owed > (triggerBurst-1)*b.refill {
		return false
	}
	b.fullAt = now.Add(owed + b.refill)
	return true
}
