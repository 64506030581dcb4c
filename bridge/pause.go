package bridge

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// meterTick is how often a pauseMeter looks at the clock while it is in use.
	meterTick = 50 * time.Millisecond
	// A longer gap than longestGap between two looks means that the process was not running.
	longestGap = meterTick + meterTick/2
	// countedGap is the part of such a gap that is not taken for a pause. Because of it, a bridge that is starved for
	// good still comes to its deadlines, and still finds a hung app.
	countedGap = 10 * time.Millisecond
)

// pauseMeter adds up the time in which the process did not run, because it was stopped, throttled or swapped out. The
// app is not to blame for that time, so it counts toward no deadline. The meter ticks only while a stopwatch is
// running, so a poll that ends within a tick costs no wake-up.
type pauseMeter struct {
	mu          sync.Mutex
	stopwatches int
	ticker      *time.Timer
	lastLook    time.Time
	paused      time.Duration
}

// stopwatch measures the pauses since it was started.
type stopwatch struct {
	meter         *pauseMeter
	pausedAtStart time.Duration
}

// start returns a stopwatch, which the caller stops.
func (m *pauseMeter) start() stopwatch {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lookLocked(time.Now())
	m.stopwatches++
	if m.ticker == nil {
		m.ticker = time.AfterFunc(meterTick, m.tick)
	} else if m.stopwatches == 1 {
		m.ticker.Reset(meterTick)
	}
	return stopwatch{m, m.paused}
}

func (m *pauseMeter) tick() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lookLocked(time.Now())
	if m.stopwatches > 0 {
		m.ticker.Reset(meterTick)
	}
}

func (m *pauseMeter) lookLocked(now time.Time) {
	if gap := now.Sub(m.lastLook); m.stopwatches > 0 && gap > longestGap {
		m.paused += gap - countedGap
	}
	m.lastLook = now
}

func (w stopwatch) stop() {
	w.meter.mu.Lock()
	defer w.meter.mu.Unlock()
	w.meter.stopwatches--
	if w.meter.stopwatches == 0 {
		w.meter.ticker.Stop()
	}
}

func (w stopwatch) paused() time.Duration {
	w.meter.mu.Lock()
	defer w.meter.mu.Unlock()
	w.meter.lookLocked(time.Now())
	return w.meter.paused - w.pausedAtStart
}

// until returns the time that is left until a deadline, which each pause has put off.
func (w stopwatch) until(deadline time.Time) time.Duration {
	left := time.Until(deadline) // read first, so that a pause between the two readings can only add time
	return left + w.paused()
}

// withTimeout is [context.WithTimeout] for a deadline that each pause puts off. The caller calls cancel exactly once.
func (m *pauseMeter) withTimeout(parent context.Context, timeout time.Duration) (_ context.Context, cancel func()) {
	inner, end := context.WithCancelCause(parent)
	ctx := &pausableContext{Context: inner, parent: parent, watch: m.start(), deadline: time.Now().Add(timeout)}
	// Each wait has a timer of its own. A timer that has been reset wakes the process at its deadline even if it was
	// stopped before, and that would cost a twentieth of the bridge's CPU.
	var expire func()
	expire = func() {
		if left := ctx.watch.until(ctx.deadline); left > 0 && inner.Err() == nil {
			time.AfterFunc(left, expire)
		} else {
			end(context.DeadlineExceeded)
		}
	}
	timer := time.AfterFunc(timeout, expire)
	return ctx, func() {
		end(nil)
		timer.Stop()
		ctx.watch.stop()
	}
}

type pausableContext struct {
	context.Context
	parent   context.Context
	watch    stopwatch
	deadline time.Time
}

// Deadline returns the deadline as it stands now. gRPC passes it on to the server.
func (c *pausableContext) Deadline() (time.Time, bool) {
	deadline := c.deadline.Add(c.watch.paused())
	if outer, ok := c.parent.Deadline(); ok {
		deadline = earlier(deadline, outer)
	}
	return deadline, true
}

func (c *pausableContext) Err() error {
	err := c.Context.Err()
	if err != nil && errors.Is(context.Cause(c.Context), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return err
}

// withoutDeadline is a context that ends with the one inside, but does not say when. Given a deadline, net.Dialer would
// set it on the socket, where no pause can put it off.
type withoutDeadline struct{ context.Context }

func (withoutDeadline) Deadline() (time.Time, bool) { return time.Time{}, false }
