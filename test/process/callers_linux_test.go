package process_test

import (
	"fmt"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/healthbridge/healthbridge/internal/testing/load"
	"github.com/healthbridge/healthbridge/internal/testing/proc"
	"github.com/healthbridge/healthbridge/internal/testing/server"
)

func TestThePortHoldsAFleetOfCheckers(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		checkers int
		flags    []string
	}{{checkers: 60}, {checkers: 150}, {checkers: 400, flags: []string{"--max-connections=500"}}} {
		t.Run(fmt.Sprint(test.checkers), func(t *testing.T) {
			b := quiet(t, append(test.flags, "--listen-http2")...)
			fleet := load.NewFleet(t, b.Addr, test.checkers, nil)
			for range 5 {
				if failures := fleet.Check(); len(failures) > 0 {
					t.Fatalf("%d checks failed: %v", len(failures), failures[0])
				}
				b.Is("/status", 200) // a caller that comes and goes disturbs none of them
			}
			if made := fleet.Connections(); made != test.checkers {
				t.Errorf("they made %d connections", made)
			}
		})
	}
}

// The app starts to listen later than the port's own deadlines for a request and for a reply.
func TestARequestMayWaitLongerThanThePortsDeadlines(t *testing.T) {
	t.Parallel()
	addr := server.FreeAddr(t)
	b := proc.StartBridge(t, "--addr", addr, "--listen-http2", "--confirm-timeout=1m", "--connect-wait=1m")
	b.AwaitLog("unreachable")
	late := time.After(11 * time.Second)
	var asking sync.WaitGroup
	defer asking.Wait()
	for _, probe := range load.Probes(load.Port{Number: server.Port(b.Addr), HTTP2: true}) {
		asking.Go(func() {
			if err := probe.Ask(); err != nil {
				t.Errorf("%s probe: %v", probe.Name, err)
			}
		})
	}
	b.Is("/ping", 200)
	proc.Run(t, "healthbridge", "status", b.Addr, "--timeout=1s").Expect(1, "still asking the app", "unreachable")
	<-late
	server.Start(t, server.Options{Addr: addr})
}

func TestAStopAnswersARequestThatWaits(t *testing.T) {
	t.Parallel()
	b := proc.StartBridge(t, "--addr", server.FreeAddr(t), "--confirm-timeout=1h", "--connect-wait=1h")
	b.AwaitLog("unreachable")
	waiting := send(t, b.Addr, "GET /healthz HTTP/1.0\r\n\r\n")
	b.Is("/status", 200) // callers are accepted in order
	b.Signal(syscall.SIGTERM)
	if got := codeOf(t, waiting); got != 502 {
		t.Errorf("it got %d", got)
	}
	b.Expect(0)
}
