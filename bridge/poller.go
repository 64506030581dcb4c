package bridge

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
)

// maxInFlight bounds the polls of one check that overlap. It allows one for the timer, and one for each of a
// container's probes.
const maxInFlight = 4

// poller decides when one check is polled, and records the results. Each poll runs in a goroutine of its own, since a
// request cannot wait for an older poll to end before its own begins.
type poller struct {
	*monitor
	link    *link
	watcher watcher
	// record makes a result part of the verdict.
	record func(r result, inFlight span)
	log    *zap.Logger

	// The rest belongs to the goroutine in run.
	flights []*flight // oldest first
	ended   chan *flight
	polling sync.WaitGroup
	// Breaks have a budget of their own, so that routine events cannot use up what shows a crash.
	breaks, notices budget
	// watching is the process behind the verdict, until it is gone.
	watching       *process
	fallbackLogged bool
}

// flight is a poll that is running.
type flight struct {
	began  time.Time
	cancel context.CancelFunc
	result result // set before it is sent to ended
}

func newPoller(m *monitor, record func(result, span), log *zap.Logger) *poller {
	log = log.WithLazy(zap.String("check", m.Name))
	return &poller{
		monitor: m, record: record, log: log, ended: make(chan *flight),
		breaks: budget{refill: m.Interval}, notices: budget{refill: m.Interval},
		watcher: watcher{service: m.Service, log: log, changed: make(chan struct{}, 1)},
	}
}

func (p *poller) run(ctx context.Context) {
	p.link = newLink(ctx, p.Check)
	p.start(ctx)
	for ctx.Err() == nil {
		if p.wait(ctx) {
			p.start(ctx)
		}
	}
	p.stop()
	p.polling.Wait()
	p.link.close()
}

// wait deals with the next thing that happens, and says whether that calls for a poll.
func (p *poller) wait(ctx context.Context) bool {
	var timer <-chan time.Time
	if due, ok := p.due(); ok {
		timer = time.After(time.Until(due))
	}
	var broken, renewed, changed <-chan struct{}
	if len(p.flights) == 0 {
		renewed, changed = p.link.renewed, p.watcher.changed
		if p.watching != nil {
			broken = p.watching.gone
		}
	}

	select {
	case <-timer:
		return true
	case <-broken:
		p.watching = nil
		return p.breaks.spend(time.Now())
	case <-renewed:
		return p.notices.spend(time.Now())
	case <-changed:
		return p.notices.spend(time.Now())
	case f := <-p.ended:
		if ctx.Err() == nil { // a poll that was cut short says nothing about the app
			p.finish(f)
		}
	case <-p.wake:
	case <-ctx.Done():
	}
	return false
}

// due returns when the timer or a request calls for the next poll. The timer waits for those in flight.
func (p *poller) due() (due time.Time, ok bool) {
	due, ok = p.requested()
	if len(p.flights) > 0 {
		return due, ok
	}
	if next := p.asOf(time.Now()).nextPoll(); !ok || next.Before(due) {
		due = next
	}
	return due, true
}

func (p *poller) start(ctx context.Context) {
	select {
	case <-p.link.renewed: // this poll will do for it
	default:
	}
	if len(p.flights) == maxInFlight { // the oldest stays, since a throttled app answers that one first
		p.flights[1].cancel()
		p.flights = slices.Delete(p.flights, 1, 2)
	}
	// Any poll of a failing check may be the one that a request waits for. A caller that dialled for itself would sit out
	// a pause of the whole process in its handshake, with the reply's deadline still unspent.
	if p.ReplyTimeout > 0 && !p.asOf(time.Now()).passes() {
		p.link.expire()
	}
	ctx, cancel := context.WithCancel(ctx)
	f := &flight{began: time.Now(), cancel: cancel}
	p.flights = append(p.flights, f)
	p.pollBegan(p.span())
	p.polling.Go(func() {
		growStack(0)
		f.result = p.poll(ctx, f.began)
		select {
		case p.ended <- f:
		case <-ctx.Done():
		}
	})
}

// growStack gives a new goroutine the stack that an RPC needs in one step, while there is little to copy. Growing it
// in the middle of the call costs a twentieth of a poll.
//
//go:noinline
func growStack(i int) byte {
	var frame [10 << 10]byte
	return frame[i]
}

// finish records a poll's result. Older polls that are still running can no longer change the verdict, so they end.
func (p *poller) finish(f *flight) {
	n := slices.Index(p.flights, f) + 1
	if n == 0 {
		return // it was ended before its time
	}
	for _, older := range p.flights[:n] {
		older.cancel()
	}
	p.flights = slices.Delete(p.flights, 0, n)

	r := f.result
	p.record(r, p.span())
	p.logFallback(r.state)
	p.watching = r.from
	if r.from == nil && (len(p.flights) == 0 || r.state == Timeout) {
		p.link.disconnect()
	}
	if r.state == Unreachable {
		p.watcher.serverAway()
	}
}

// span returns when the oldest and the newest of the polls in flight began.
func (p *poller) span() span {
	if len(p.flights) == 0 {
		return span{}
	}
	return span{oldest: p.flights[0].began, newest: p.flights[len(p.flights)-1].began}
}

// logFallback writes one line when polls start to run on an old connection or an old input, which no state shows.
func (p *poller) logFallback(state State) {
	switch trouble := p.link.trouble(); {
	case trouble == nil:
		p.fallbackLogged = false
	case !p.fallbackLogged && state != Unknown:
		p.fallbackLogged = true
		p.log.Warn("using the last good connection, credentials or addresses", zap.String("cause", safeCause(trouble.Error(), nil)))
	}
}
