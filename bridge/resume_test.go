package bridge_test

import (
	"context"
	"testing"
	"time"

	"github.com/healthbridge/healthbridge/bridge"
	"github.com/healthbridge/healthbridge/internal/testing/server"
)

// resumed returns a bridge with the checks a and b that has not begun to poll.
func resumed(t *testing.T, target bridge.Target, previous bridge.Status) running {
	t.Helper()
	b, err := bridge.New(bridge.Config{
		Checks:           []bridge.Check{{Name: "a", Target: target}, {Name: "b", Target: target}},
		FailureThreshold: 2,
		SuccessThreshold: 3,
	})
	if err != nil {
		t.Fatal(err)
	}
	b.Resume(previous)
	return running{Bridge: b, t: t}
}

func TestAResumedBridgeAnswersAsTheLastOneDid(t *testing.T) {
	type checks = []bridge.CheckStatus
	well := bridge.CheckStatus{Name: "a", State: bridge.Serving, Ready: true}
	unready := bridge.CheckStatus{Name: "a", State: bridge.Serving}
	for _, test := range []struct {
		why           string
		previous      bridge.Status
		health, ready int
	}{
		{"nothing", bridge.Status{}, 503, 503},
		{"a pass, and a new check", bridge.Status{Healthy: true, Checks: checks{well}}, 200, 200},
		{"a threshold that is not met yet", bridge.Status{Healthy: true, Checks: checks{unready}}, 200, 503},
		{"a drain", bridge.Status{Healthy: true, Draining: true, Checks: checks{unready}}, 200, 200},
		{"a pass that was withdrawn", bridge.Status{Checks: checks{unready}}, 503, 503},
		{"a failure that is ridden out", bridge.Status{Checks: checks{{Name: "a", State: bridge.Timeout, Ready: true}}}, 504, 200},
		{"a failing check that has been renamed", bridge.Status{Checks: checks{well, {Name: "old", State: bridge.Unreachable}}}, 502, 502},
		{"a failing check that has been removed", bridge.Status{Checks: checks{
			{Name: "old", State: bridge.Unreachable}, well, {Name: "b", State: bridge.Serving, Ready: true},
		}}, 200, 200},
	} {
		b := resumed(t, at(t, "127.0.0.1:1"), test.previous)
		if health, ready := b.code("/healthz"), b.code("/readyz"); health != test.health || ready != test.ready {
			t.Errorf("%s: /healthz = %d and /readyz = %d, want %d and %d", test.why, health, ready, test.health, test.ready)
		}
	}
}

func TestAResumedPassLastsUntilTheFirstPollEnds(t *testing.T) {
	previous := bridge.Status{Healthy: true, Checks: []bridge.CheckStatus{{Name: "a", State: bridge.Serving, Ready: true}}}
	for said, want := range map[string]int{"SERVING": 200, "NOT_SERVING": 503} {
		onFakeClock(t, func(t *testing.T, app *server.Server, target bridge.Target) {
			if app.OnCheck(server.Delay(2 * time.Second)); said == "NOT_SERVING" {
				app.Set("", server.NotServing)
			}
			b := resumed(t, target, previous)
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			go b.Run(ctx)
			pass(time.Second)
			b.expect("/readyz", 200)
			pass(1500 * time.Millisecond)
			b.expect("/readyz", want)
		})
	}
	onFakeClock(t, func(t *testing.T, _ *server.Server, target bridge.Target) {
		b := resumed(t, target, previous)
		pass(time.Minute)
		b.expect("/readyz", 503) // with no poll, it expires like any other
	})
}
