package bridge

import "time"

// burst is how many tokens a budget holds.
const burst = 3

// budget is a token bucket for what a server's events can cause.
type budget struct {
	refill time.Duration
	fullAt time.Time
}

// spend takes a token if there is one.
func (b *budget) spend(now time.Time) bool {
	if b.fullAt.Sub(now) > (burst-1)*b.refill {
		return false
	}
	b.take(now)
	return true
}

// take takes the next token, and returns how long it is until that one is there.
func (b *budget) take(now time.Time) time.Duration {
	owed := max(b.fullAt.Sub(now), 0)
	b.fullAt = now.Add(owed + b.refill)
	return max(owed-(burst-1)*b.refill, 0)
}
