//go:build interop

package twins_test

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/healthbridge/healthbridge/internal/testing/server"
)

// trial is one run of a generated probe, in a generated life.
type trial struct {
	probe probe
	life  life
	began time.Duration
}

func drawTrial(t *rapid.T) trial {
	return trial{drawProbe(t, liveness), drawLife(t), upTo(t, "began", 5*second)}
}

// expected returns the model's exit code, and the span in which the run ends. It returns false if the code depends on
// a few tenths of a second, which a real clock would not keep, or if the run is long or outlasts the app.
func (tr trial) expected() (code exit, earliest, latest time.Duration, steady bool) {
	code, earliest = tr.probe.exec().run(tr.life, tr.began)
	for _, slack := range []time.Duration{-200 * ms, 0, 200 * ms} {
		model := tr.probe.exec()
		model.killedAfter += slack
		model.rpcTimeout += slack
		for shift := -500 * ms; shift <= 500*ms; shift += 50 * ms {
			other, ended := model.run(tr.life, max(tr.began+shift, 0))
			if other != code {
				return 0, 0, 0, false
			}
			earliest, latest = min(earliest, ended), max(latest, ended)
		}
	}
	jitter := (latest - tr.began) / 5 // of grpc-go's back-off
	return code, earliest - jitter, latest + jitter, latest+jitter < min(tr.life.length(), 15*second)
}

// forReal runs the real program against the life's server, on a socket and the real clock.
func (tr trial) forReal(t *testing.T) (exit, time.Duration) {
	addr := server.FreeAddr(t)
	app := startProcess(scenario{}, tr.life, func() net.Listener { return server.Listen(t, addr) })
	defer app.kill()
	time.Sleep(tr.began)
	ctx, cancel := context.WithTimeout(t.Context(), tr.probe.timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "grpc-health-probe", append(tr.probe.flags(), "-addr="+addr)...)
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatalf("CANNOT RUN: %v", err)
	}
	return exit(cmd.ProcessState.ExitCode()), app.now()
}

func TestTheModelAgreesWithGRPCHealthProbe(t *testing.T) {
	// The sample has as many of each exit code, with the app listening from the start of the run and not.
	type kind struct {
		code      exit
		listening bool
	}
	const kinds, each = 10, 4
	var running sync.WaitGroup
	defer running.Wait()
	taken := map[kind]int{}
	for seed, total := 0, 0; total < kinds*each; seed++ {
		if seed == 100_000 {
			t.Fatalf("the generator gives only %v", taken)
		}
		tr := rapid.Custom(drawTrial).Example(seed)
		want, earliest, latest, steady := tr.expected()
		k := kind{want, tr.began > tr.life.listensAfter}
		if !steady || taken[k] == each {
			continue
		}
		taken[k]++
		total++
		// These only wait, so they all run at once rather than take turns under t.Parallel.
		running.Go(func() {
			t.Run(fmt.Sprint("exit ", want, " seed ", seed), func(t *testing.T) {
				// A busy machine can spoil a try. A wrong model fails every one.
				for try := range 5 {
					got, ended := tr.forReal(t)
					if got == want && earliest <= ended && ended <= latest {
						return
					}
					t.Logf("try %d: exit %d at %v", try+1, got, ended)
				}
				t.Errorf("a run at %v should end between %v and %v, in\n%v", tr.began, earliest, latest, scenario{probes: []probe{tr.probe}, lives: []life{tr.life}})
			})
		})
		time.Sleep(50 * ms) // so that they do not all start a program at once
	}
}
