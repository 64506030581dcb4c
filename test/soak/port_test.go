//go:build soak && linux

package soak_test

import (
	"flag"
	"sync"
	"testing"
	"time"

	"github.com/healthbridge/healthbridge/internal/testing/load"
	"github.com/healthbridge/healthbridge/internal/testing/proc"
	"github.com/healthbridge/healthbridge/internal/testing/server"
)

var loadTime = flag.Duration("load-time", 1500*time.Millisecond, "how long to keep up each load on the port")

// Together these are the sidecar's default limit. `make bench` shows how far below them it stays.
const maxRssAnon, maxUnsent = 26 << 20, 6 << 20

// Every probe must be answered. How soon depends on the machine, so `make bench` shows that.
func TestThePortUnderEachLoad(t *testing.T) {
	for _, port := range load.Ports() {
		for _, l := range load.For(port) {
			t.Run(port.Protocols()+"/"+l.Name, func(t *testing.T) {
				r := l.Measure(t, port, *loadTime)
				t.Log(r)
				switch {
				case r.Connections == 0:
					t.Error("the load made no connection")
				case len(r.Failures) > 0:
					t.Error(r.Failures[0])
				case r.PeakRssAnon > maxRssAnon || r.PeakUnsent > maxUnsent:
					t.Error("it took too much memory")
				}
			})
		}
	}
}

// The app does not listen yet, and each request may wait a minute for it. A probe from another address waits too, and
// must still have its place when the app comes.
func TestThePortUnderCrowdsThatWait(t *testing.T) {
	port := load.Port{HTTP2: true}
	for _, l := range load.Waiting() {
		t.Run(l.Name, func(t *testing.T) {
			addr := server.FreeAddr(t)
			bridge := proc.StartBridge(t, "--addr", addr, "--listen-http2", "--confirm-timeout=1m", "--connect-wait=1m")
			bridge.AwaitLog("unreachable")
			port.Number = server.Port(bridge.Addr)

			probes := load.Probes(port)
			answer := make(chan error, 1)
			go func() { answer <- probes[len(probes)-1].Ask() }()
			var crowd sync.WaitGroup
			crowd.Go(func() { l.Run(t.Context(), port, *loadTime) })
			peak := 0
			for end := time.Now().Add(*loadTime); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
				bridge.Is("/ping", 200)
				peak = max(peak, bridge.RssAnon())
			}
			crowd.Wait()
			server.Start(t, server.Options{Addr: addr})
			if err := <-answer; err != nil {
				t.Errorf("the probe that waited: %v", err)
			}
			if t.Logf("RssAnon %.1f MiB", float64(peak)/(1<<20)); peak > maxRssAnon {
				t.Error("it took too much memory")
			}
		})
	}
}
