package bridge_test

import (
	"testing"

	"github.com/healthbridge/healthbridge/bridge"
	"github.com/healthbridge/healthbridge/internal/route"
	"github.com/healthbridge/healthbridge/internal/testing/server"
)

func TestBothSpellingsOfStrictLivenessAgree(t *testing.T) {
	for _, name := range []string{"app", "strict", "app/strict", "livez-strict", "a b?c%"} {
		onFakeClock(t, func(t *testing.T, app *server.Server, target bridge.Target) {
			app.Set("", server.NotServing)
			b := run(t, bridge.Check{Name: name, Target: target})
			pass(0)
			for _, asked := range []string{name, ""} {
				b.expect(route.StrictLive(asked, route.InQuery), 503)
				b.expect(route.StrictLive(asked, route.InPath), 503)
			}
			b.expect(route.StrictLive("typo", route.InPath), 404)
			b.expect("//livez-strict//", 503)
			b.expect(route.StrictLive(name, route.InQuery)+"=false", 200) // no name makes /livez strict
			expectContains(t, b.body("/metrics"), `healthbridge_http_requests_total{code="503",route="livez"} 5`)
		})
	}
}

func TestAPathCanNameSeveralChecks(t *testing.T) {
	onFakeClock(t, func(t *testing.T, app *server.Server, target bridge.Target) {
		app.Set("down", server.NotServing)
		b := run(t,
			bridge.Check{Name: "up", Target: target}, bridge.Check{Name: "down,up", Target: target},
			bridge.Check{Service: "down", Target: target}, bridge.Check{Service: "unknown", Target: target},
		)
		pass(0)
		for path, want := range map[string]int{
			"/readyz/up,up": 200, "/readyz/up,down": 503, "/readyz/unknown,down": 500, "/readyz/down,unknown": 503,
			"/readyz/down,up": 200, "/readyz/up,": 404, "/readyz/up,typo": 404, "/livez-strict/up,down": 503,
		} {
			b.expect(path, want)
		}
	})
}
