package twins_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// run is one run of a probe.
type run struct {
	began, ended time.Duration
	passed       bool
}

// conduct is what kubelet saw of one life, and did to it. A time is never if the thing did not happen.
type conduct struct {
	runs            map[role][]run // without one that the end of the life cut short
	started, killed time.Duration
	killer          role
	// flips are the moments at which the pod turned Ready, unready, Ready again, and so on.
	flips []time.Duration
}

// handler runs a probe once. It returns by the probe's timeout, or when ctx ends.
type handler func(ctx context.Context, p probe) (passed bool)

// kubelet is the prober of one container, after pkg/kubelet/prober. It differs in that each container starts with
// no failures counted, where the real one carries them over a crash, and in that it acts on a result at once.
type kubelet struct {
	born    time.Time
	handler handler

	mu sync.Mutex
	conduct
}

// supervise probes a container that has just started, until it ends or is to be killed.
func supervise(probes []probe, length time.Duration, h handler) conduct {
	k := kubelet{born: time.Now(), handler: h, conduct: conduct{runs: map[role][]run{}, killed: never}}
	ctx, end := context.WithTimeout(context.Background(), length)
	defer end()
	kill := func(r role) {
		k.killed, k.killer = k.now(), r
		end()
	}

	if i := slices.IndexFunc(probes, func(p probe) bool { return p.role == startup }); i >= 0 {
		k.started = never
		k.work(ctx, probes[i], func(passed bool) bool {
			if passed {
				k.started = k.now()
			} else {
				kill(startup)
			}
			return false
		})
	}
	var workers sync.WaitGroup
	for _, p := range probes {
		switch p.role {
		case liveness:
			workers.Go(func() {
				k.work(ctx, p, func(passed bool) bool {
					if !passed {
						kill(liveness)
					}
					return passed
				})
			})
		case readiness:
			// kubelet runs this one as soon as it learns that the container has started, and counts periods from then.
			p.offset = k.now() + p.offset%second
			workers.Go(func() {
				k.work(ctx, p, func(passed bool) bool {
					if ready := len(k.flips)%2 == 1; passed != ready {
						k.flips = append(k.flips, k.now())
					}
					return true
				})
			})
		case startup:
		}
	}
	<-ctx.Done()
	workers.Wait()
	return k.conduct
}

func (k *kubelet) now() time.Duration { return time.Since(k.born) }

// work runs a probe at each tick, and reports each result that has reached its threshold until report returns false.
// Runs never overlap: a ticker keeps one tick for a run that outlasts the period.
func (k *kubelet) work(ctx context.Context, p probe, report func(passed bool) (more bool)) {
	first := p.offset
	for first < max(k.now(), p.initialDelay) {
		first += p.period
	}
	if !sleep(ctx, first-k.now()) {
		return
	}
	ticker := time.NewTicker(p.period)
	defer ticker.Stop()
	for last, streak := false, 0; ; {
		r := run{began: k.now()}
		r.passed = k.handler(ctx, p)
		r.ended = k.now()
		if ctx.Err() != nil {
			return
		}
		k.mu.Lock()
		k.runs[p.role] = append(k.runs[p.role], r)
		k.mu.Unlock()

		if r.passed != last {
			last, streak = r.passed, 0
		}
		streak++
		threshold := p.failures
		if r.passed {
			threshold = p.successes
		}
		if streak >= threshold && !report(r.passed) {
			return
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

func (c conduct) String() string {
	var text strings.Builder
	if c.started != never {
		fmt.Fprintf(&text, "started at %v; ", c.started)
	}
	if c.killed != never {
		fmt.Fprintf(&text, "killed by its %s probe at %v; ", c.killer, c.killed)
	}
	fmt.Fprintf(&text, "readiness changed at %v", c.flips)
	for _, role := range []role{startup, liveness, readiness} {
		for i, r := range c.runs[role] {
			if i == 0 {
				fmt.Fprintf(&text, "\n    %s:", role)
			}
			fmt.Fprintf(&text, " %s %v-%v,", map[bool]string{true: "pass", false: "FAIL"}[r.passed], r.began.Truncate(ms), r.ended.Truncate(ms))
		}
	}
	return text.String()
}
