package twins_test

import (
	"fmt"
	"testing"
	"time"
)

// These are cases that went wrong in a release. Each is held to the properties, and to its own result.

// usual returns a probe with kubelet's default timings, and then the changes.
func usual(r role, change func(*probe)) probe {
	p := probe{role: r, period: 10 * second, timeout: second, failures: 3, successes: 1, offset: 100*ms + ms/2}
	if change != nil {
		change(&p)
	}
	return p
}

func lifeOf(phases ...phase) life { return life{listensAfter: ms, phases: phases, pause: second} }

// compare plays a scenario, and returns its last life.
func compare(t *testing.T, s scenario) pair {
	t.Helper()
	c, err := s.convert()
	if err != nil {
		t.Fatal(err)
	}
	pairs := s.play(t, c)
	t.Log(describe(s, c, pairs))
	if err := newTally().judge(s, pairs); err != nil {
		t.Error(err)
	}
	return pairs[len(pairs)-1]
}

func expectNoRestart(t *testing.T, p pair) {
	t.Helper()
	if p.twin.killed != never || p.converted.killed != never {
		t.Errorf("the twin is killed at %v and the converted pod at %v; neither should be", p.twin.killed, p.converted.killed)
	}
}

// expectFlips checks that the readiness of both pods changes n times, the converted one's at most lag after the twin's.
func expectFlips(t *testing.T, p pair, n int, lag time.Duration) {
	t.Helper()
	if len(p.twin.flips) != n || len(p.converted.flips) != n {
		t.Fatalf("readiness changes at %v in the twin and at %v once converted, want %d changes", p.twin.flips, p.converted.flips, n)
	}
	for i, at := range p.converted.flips {
		if at > p.twin.flips[i]+lag {
			t.Errorf("readiness changes at %v, over %v after the twin's %v", at, lag, p.twin.flips[i])
		}
	}
}

func TestANewContainerDoesNotStartOnTheOldOnesPass(t *testing.T) {
	const warmUp = 25 * second
	ownService := usual(startup, func(p *probe) { p.service, p.period, p.failures = "startup", 2*second, 30 })
	for name, probes := range map[string][]probe{
		"a startup probe":        {ownService, usual(liveness, func(p *probe) { p.period = 5 * second }), usual(readiness, nil)},
		"only a readiness probe": {usual(readiness, func(p *probe) { p.period = 30 * second })},
	} {
		// The crash comes at each point of a cycle of GOAWAYs and polls.
		for lasts := 60 * second; lasts < 90*second; lasts += 3700 * ms {
			t.Run(fmt.Sprint(name, ", a crash after ", lasts), func(t *testing.T) {
				each := lifeOf(phase{health: notServing, lasts: warmUp}, phase{health: serving, lasts: lasts})
				got := compare(t, scenario{probes: probes, maxIdle: 5 * second, lives: []life{each, each}})
				expectNoRestart(t, got)
				expectFlips(t, got, 1, 0)
				if ready := got.converted.flips[0]; ready < warmUp {
					t.Errorf("it is Ready at %v, during the warm-up", ready)
				}
			})
		}
	}
}

func TestASlowAppThatHasJustRecoveredIsNotRestarted(t *testing.T) {
	for _, latency := range []time.Duration{150 * ms, 500 * ms, 900 * ms} {
		// The probes come at each point of the bridge's interval.
		for offset := 100*ms + ms/2; offset < 5*second; offset += 150 * ms {
			t.Run(fmt.Sprint(latency, " at ", offset), func(t *testing.T) {
				third := offset + 20*second
				expectNoRestart(t, compare(t, scenario{
					probes: []probe{usual(liveness, func(p *probe) { p.offset = offset })},
					lives:  []life{lifeOf(phase{notServing, third - 400*ms, latency}, phase{serving, 15 * second, latency})},
				}))
			})
		}
	}
}

func TestABlipBetweenTwoProbesIsNotSeen(t *testing.T) {
	const latency = 500 * ms
	for _, blip := range []health{notServing, erring} {
		// The blip ends at each point of the bridge's interval before the probe at 20.1 s.
		for lasts := second; lasts < 9*second; lasts += 350 * ms {
			t.Run(fmt.Sprint(blip, " for ", lasts), func(t *testing.T) {
				expectNoRestart(t, compare(t, scenario{
					probes: []probe{usual(liveness, func(p *probe) { p.failures = 1 })},
					lives:  []life{lifeOf(phase{serving, 11 * second, latency}, phase{blip, lasts, latency}, phase{serving, 20 * second, latency})},
				}))
			})
		}
	}
}

func TestAPatientStartupProbeHidesNoHang(t *testing.T) {
	const poll = 5*second + 3*second // the interval and the deadline of a default probe
	patient := usual(startup, func(p *probe) { p.connectTimeout, p.timeout = 60*second, 62*second })
	for _, fault := range []health{hung, frozen} {
		t.Run(string(fault), func(t *testing.T) {
			got := compare(t, scenario{
				probes: []probe{patient, usual(liveness, func(p *probe) { p.offset += 5 * second }), usual(readiness, nil)},
				lives:  []life{lifeOf(phase{health: serving, lasts: 16 * second}, phase{health: fault, lasts: 2 * time.Minute})},
			})
			if got.twin.killed == never || got.converted.killed > got.twin.killed+poll {
				t.Errorf("it is restarted at %v, and its twin at %v", got.converted.killed, got.twin.killed)
			}
			// kubelet looks only once in a period.
			if flips := got.converted.flips; len(flips) == 1 && got.converted.killed > got.twin.flips[1]+10*second || len(flips) > 1 && flips[1] > got.twin.flips[1]+10*second {
				t.Errorf("its readiness changes at %v, and its twin's at %v", flips, got.twin.flips)
			}
		})
	}
}

func TestAWrittenRPCTimeoutIsTheDeadlineOfTheReply(t *testing.T) {
	for _, tt := range []struct{ connect, rpc, latency time.Duration }{{10 * second, second, 8 * second}, {0, 500 * ms, 2 * second}} {
		t.Run(fmt.Sprint(tt), func(t *testing.T) {
			flags := func(p *probe) { p.connectTimeout, p.rpcTimeout, p.timeout = tt.connect, tt.rpc, 12*second }
			got := compare(t, scenario{
				probes: []probe{usual(liveness, flags), usual(readiness, flags)},
				lives:  []life{lifeOf(phase{serving, time.Minute, tt.latency})},
			})
			expectFlips(t, got, 0, 0)
			if got.twin.killed == never || got.converted.killed > got.twin.killed+tt.rpc {
				t.Errorf("it is restarted at %v, and its twin at %v", got.converted.killed, got.twin.killed)
			}
		})
	}
}

func TestAnUnwrittenRPCTimeoutSparesAThrottledApp(t *testing.T) {
	got := compare(t, scenario{probes: []probe{usual(liveness, nil)}, lives: []life{lifeOf(phase{serving, time.Minute, 2500 * ms})}})
	if got.twin.killed == never || got.converted.killed != never {
		t.Errorf("the twin is killed at %v and the converted pod at %v; only the twin should be", got.twin.killed, got.converted.killed)
	}
}

func TestAProbeThatWaitedForTheAppToListenStillWaits(t *testing.T) {
	t.Run("readiness", func(t *testing.T) {
		expectFlips(t, compare(t, scenario{
			probes: []probe{usual(readiness, func(p *probe) { p.connectTimeout, p.timeout, p.period = 10*second, 12*second, 30*second })},
			lives:  []life{{listensAfter: 4 * second, phases: []phase{{health: serving, lasts: 40 * second}}}},
		}), 1, 0)
	})
	// Its three runs take three minutes, so the bridge needs no higher failureThreshold.
	patient := []probe{usual(startup, func(p *probe) { p.connectTimeout, p.timeout = 60*second, 62*second })}
	t.Run("startup", func(t *testing.T) {
		got := compare(t, scenario{probes: patient, lives: []life{{listensAfter: 160 * second, phases: []phase{{health: serving, lasts: 30 * second}}}}})
		expectNoRestart(t, got)
		if got.converted.started > got.twin.started {
			t.Errorf("it starts at %v, and its twin at %v", got.converted.started, got.twin.started)
		}
	})
	t.Run("no longer than it did", func(t *testing.T) {
		got := compare(t, scenario{probes: patient, lives: []life{{listensAfter: 200 * second, phases: []phase{{health: serving, lasts: second}}}}})
		if late := got.converted.killed - got.twin.killed; got.twin.killed == never || late.Abs() > second {
			t.Errorf("it is restarted at %v, and its twin at %v", got.converted.killed, got.twin.killed)
		}
	})
}

// The generator found the cases from here on.

// A frozen app holds grpc_health_probe in its handshake, so it is -connect-timeout that it spends.
func TestAFrozenAppHasTheTimeToConnect(t *testing.T) {
	for _, tt := range []struct{ connect, rpc, thaw time.Duration }{{10 * second, 0, 8 * second}, {0, 400 * ms, 800 * ms}} {
		t.Run(fmt.Sprint(tt), func(t *testing.T) {
			p := usual(liveness, func(p *probe) {
				p.connectTimeout, p.rpcTimeout, p.timeout, p.failures = tt.connect, tt.rpc, 12*second, 1
			})
			p.initialDelay = 5 * second
			expectNoRestart(t, compare(t, scenario{probes: []probe{p}, lives: []life{lifeOf(
				phase{health: notServing, lasts: 10 * second}, phase{health: frozen, lasts: p.offset + tt.thaw}, phase{health: serving, lasts: 20 * second},
			)}}))
		})
	}
}

// The pause and the Check together outlast -rpc-timeout, and timeoutSeconds leaves no time for a second try.
func TestASlowCheckAfterAPauseHasItsWholeDeadline(t *testing.T) {
	p := usual(liveness, func(p *probe) {
		p.rpcTimeout, p.timeout, p.failures, p.initialDelay = 1500*ms, 2*second, 1, 5*second
	})
	expectNoRestart(t, compare(t, scenario{probes: []probe{p}, lives: []life{lifeOf(
		phase{health: notServing, lasts: 10 * second}, phase{health: frozen, lasts: p.offset + 700*ms}, phase{serving, 20 * second, second},
	)}}))
}

func TestUnansweredChecksCrowdOutNoNewOne(t *testing.T) {
	p := usual(startup, func(p *probe) { p.rpcTimeout, p.period, p.failures = 20*second, second, 11 })
	expectNoRestart(t, compare(t, scenario{probes: []probe{p}, lives: []life{lifeOf(phase{health: hung, lasts: 9500 * ms}, phase{health: serving, lasts: 5 * second})}}))
}

func TestAShortRPCTimeoutShowsAFreezeAsSoon(t *testing.T) {
	p := usual(liveness, func(p *probe) {
		p.connectTimeout, p.rpcTimeout, p.period, p.timeout = 250*ms, 400*ms, second, 5*second
	})
	got := compare(t, scenario{probes: []probe{p}, lives: []life{lifeOf(phase{health: serving, lasts: 5 * second}, phase{health: frozen, lasts: 30 * second})}})
	if got.converted.killed > got.twin.killed+2*second {
		t.Errorf("it is restarted at %v, and its twin at %v", got.converted.killed, got.twin.killed)
	}
}
