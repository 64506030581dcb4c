package bridge_test

import (
	"fmt"
	"net"
	"os"
	"runtime"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/healthbridge/healthbridge/bridge"
	"github.com/healthbridge/healthbridge/internal/testing/server"
	"github.com/healthbridge/healthbridge/internal/testing/wait"
)

// nameServer answers every lookup of this suite, so that none leaves the machine.
var nameServer *server.DNS

func TestMain(m *testing.M) {
	// The race detector crashes if two threads fire a fake clock's timers at once (golang/go#78156).
	runtime.GOMAXPROCS(1)
	var err error
	if nameServer, err = server.StartDNS(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	net.DefaultResolver = nameServer.Resolver()
	goleak.VerifyTestMain(m, goleak.IgnoreCurrent(),
		// A query to a silent server lasts until the resolver's own timeout, whatever becomes of its caller.
		goleak.IgnoreAnyFunction("net.(*Resolver).exchange"), goleak.IgnoreAnyFunction("net.(*Resolver).goLookupIPCNAMEOrder"))
}

func TestAResolverOutageNeverFailsLiveness(t *testing.T) {
	for name, outage := range map[string]server.Answer{"silent.test.": {Silent: true}, "servfail.test.": {Code: dnsmessage.RCodeServerFailure}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app := server.Start(t, server.Options{})
			check := bridge.Check{Target: at(t, name+":"+server.Port(app.Addr)), Interval: quick, Timeout: time.Minute, MaxConnectionAge: time.Nanosecond}
			nameServer.Set(name, server.Answer{IPv4: []string{"127.0.0.1"}})
			b := run(t, check)
			b.awaitHealth(200)
			before := len(b.states())

			nameServer.Set(name, outage)
			goal := app.Connections.Load() + 5
			wait.Until(t, "the last addresses are dialled", func() bool { return app.Connections.Load() >= goal })
			if states := b.states(); len(states) != before {
				t.Errorf("the check has been %v", states)
			}

			late := run(t, check).polled() // this one has never had an address
			late.expectOnly(bridge.Unknown)
			late.expect("/livez?strict", 200)
			expectContains(t, late.first().Cause, "no address", name)
		})
	}
}

func TestANameThatIsRemovedIsUnreachable(t *testing.T) {
	const name = "removed.test."
	nameServer.Set(name, server.Answer{IPv4: []string{"127.0.0.1"}})
	app := server.Start(t, server.Options{})
	b := run(t, bridge.Check{Target: at(t, name+":"+server.Port(app.Addr)), Interval: quick, MaxConnectionAge: time.Nanosecond})
	b.awaitHealth(200)
	nameServer.Set(name, server.Answer{Code: dnsmessage.RCodeNameError})
	b.awaitHealth(502)
	expectContains(t, b.first().Cause, "no such host")
}
