package bridge

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// monitor is what a check's poller shares with requests: its verdict, which only the poller writes, the polls in
// flight, and a way to ask for another.
type monitor struct {
	Check
	verdict atomic.Pointer[verdict]

	wake chan struct{} // tells the poller that wanted has changed

	mu       sync.Mutex
	running  bool
	inFlight span
	wanted   time.Time     // when requests want the next poll to begin, or zero
	recorded chan struct{} // closed when the verdict is replaced; nil while no request waits for that
}

// span is when the oldest and the newest of some polls began. It is zero if there are none.
type span struct{ oldest, newest time.Time }

func newMonitor(check Check, first verdict) *monitor {
	m := &monitor{Check: check, wake: make(chan struct{}, 1)}
	m.verdict.Store(&first)
	return m
}

func (m *monitor) asOf(now time.Time) verdict { return m.verdict.Load().asOf(now).vouched() }

// requested returns when requests want the next poll to begin, if they want one.
func (m *monitor) requested() (time.Time, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.wanted, !m.wanted.IsZero()
}

// want asks for a poll to begin at a time, or now if that has passed. It is called with mu held.
func (m *monitor) want(at time.Time) {
	if m.wanted.IsZero() || at.Before(m.wanted) {
		m.wanted = at
		signal(m.wake)
	}
}

// pollBegan is called by the poller for each poll, whatever caused it.
func (m *monitor) pollBegan(inFlight span) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running, m.inFlight, m.wanted = true, inFlight, time.Time{}
}

// pollEnded publishes a verdict.
func (m *monitor) pollEnded(v verdict, inFlight span) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inFlight = inFlight
	m.publish(v)
}

// stop publishes the verdict of a check that is polled no more.
func (m *monitor) stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running = false
	m.publish(m.verdict.Load().stopped(time.Now()))
}

// publish is called with mu held. The requests that it wakes ask again for any poll that they still need.
func (m *monitor) publish(v verdict) {
	m.verdict.Store(&v)
	if m.recorded != nil {
		close(m.recorded)
	}
	m.recorded, m.wanted = nil, time.Time{}
}

// signal leaves a value in a channel that has room for one, unless one is there already.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// waitUntil returns when done is closed, the deadline passes or ctx ends.
func waitUntil(ctx context.Context, done <-chan struct{}, deadline time.Time) {
	left := time.Until(deadline)
	if left <= 0 {
		return
	}
	timer := time.NewTimer(left)
	defer timer.Stop()
	select {
	case <-done:
	case <-timer.C:
	case <-ctx.Done():
	}
}
