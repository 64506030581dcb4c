package bridge

import (
	"context"
	"fmt"
	"time"

	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
)

const (
	// maxLateness is how far past its deadline a poll may end. Beyond it, the bridge itself was not running.
	maxLateness = 500 * time.Millisecond
	// maxAttempts bounds the connections of one poll, against a server that drops each one.
	maxAttempts = 3
)

// result is the outcome of one poll.
type result struct {
	state    State
	cause    string
	began    time.Time
	at       time.Time // when it ended, but no later than its deadline
	latency  time.Duration
	expiries expiries
	// from is the process whose health service answered, or nil.
	from *process
	// unconnected says that the server could not be connected to, so no RPC was sent.
	unconnected bool
}

// attempt is the outcome of one try at an RPC.
type attempt struct {
	status   servingStatus
	failure  *Error
	conn     *sharedConn // nil if there was none; already released
	deadline time.Time
}

// poll asks the app once.
func (p *poller) poll(ctx context.Context, began time.Time) result {
	p.link.inputs.refresh(ctx, p.link.dialDue(began))

	start := time.Now() // the app's time starts here
	ctx, cancel := context.WithDeadline(ctx, start.Add(p.Timeout))
	defer cancel()
	last := p.ask(ctx, began)

	end := time.Now()
	r := result{state: Serving, began: began, at: end, latency: end.Sub(start)}
	if last.conn != nil {
		r.expiries = last.conn.expiries
	}
	late := end.Sub(last.deadline)
	if late > 0 {
		r.at = last.deadline
	}
	switch {
	case late > maxLateness:
		r.state, r.cause = Unknown, fmt.Sprintf("the bridge was stalled: a poll ended %v past its deadline", late.Round(time.Millisecond))
	case last.failure != nil:
		r.state, r.cause = last.failure.State, last.failure.Cause
		r.unconnected = last.conn == nil && r.state != Unknown
	case last.status != healthpb.HealthCheckResponse_SERVING:
		r.state, r.cause, r.from = NotServing, "the server says "+last.status.String(), last.conn.process
	default:
		r.from = last.conn.process
	}
	return r
}

// ask makes one Check. A routine GOAWAY is no failure, so it tries again if the connection is lost on the way,
// even past ReplyTimeout: grpc-go's server falls silent for a second before it closes a connection that it has retired.
func (p *poller) ask(ctx context.Context, began time.Time) attempt {
	deadline, _ := ctx.Deadline()
	headers, err := p.link.inputs.headers.Value()
	if err != nil {
		return attempt{failure: credentialsError(err), deadline: deadline}
	}
	if headers != nil {
		ctx = metadata.NewOutgoingContext(ctx, headers)
	}
	for n := 1; ; n++ {
		conn, failure := p.link.acquire(ctx, began)
		if failure != nil {
			return attempt{failure: failure, deadline: deadline}
		}
		a := p.call(ctx, conn, headers)
		again := a.failure != nil && conn.Lost() && !expired(ctx) && n < maxAttempts
		conn.release()
		if !again {
			return a
		}
	}
}

func (p *poller) call(ctx context.Context, conn *sharedConn, headers metadata.MD) attempt {
	if p.ReplyTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.ReplyTimeout)
		defer cancel()
	}
	a := attempt{conn: conn}
	a.deadline, _ = ctx.Deadline()
	a.status, a.failure = conn.check(ctx, p.Service)
	switch {
	case a.failure != nil:
		conn.quiet.Store(false)
		a.failure = p.link.inputs.reassign(a.failure)
	case p.Watch:
		p.watcher.ensure(conn, headers, a.status)
	}
	return a
}
