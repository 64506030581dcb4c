//go:build bench && linux

package bench_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/healthbridge/healthbridge/internal/testing/proc"
	"github.com/healthbridge/healthbridge/internal/testing/server"
)

// converted is what the injector makes of a pod with default liveness and readiness probes of app.
func converted(b *testing.B, app app) (probed, sidecar corev1.Container) {
	probe := fmt.Sprintf(`{"exec": {"command": ["grpc_health_probe", "-addr=:%s"]}}`, server.Port(app.addr))
	inject := proc.Command("healthbridge-inject", "--image=healthbridge:bench")
	inject.Stdin = strings.NewReader(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "app"},
		"spec": {"containers": [{"name": "app", "image": "app", "livenessProbe": %s, "readinessProbe": %[1]s}]}}`, probe))
	var pod corev1.Pod
	must(b, json.Unmarshal([]byte(proc.Start(b, inject).Expect(0).Stdout.String()), &pod))
	return pod.Spec.Containers[0], pod.Spec.InitContainers[0]
}

func period(probe *corev1.Probe) time.Duration {
	return time.Duration(cmp.Or(probe.PeriodSeconds, 10)) * time.Second
}

// step is something to do at a time after the start of a run.
type step struct {
	at time.Duration
	do func()
}

// This is the whole cost of a pod with default liveness and readiness probes, whose sidecar has the arguments that the
// injector writes. The peer is the same 12 probes a minute by grpc_health_probe, with a bare fork and exec and no
// container runtime.
//
// The rounds run side by side, for two minutes so that each includes the garbage collection that Go forces that
// often. Each has a bridge, runs of the peer, and a second bridge that also gets the sidecar's own liveness probe.
// All their work is spread evenly over time, so that none of it follows work that has warmed the caches for it.
func BenchmarkCPUPerMinute(b *testing.B) {
	const (
		rounds, window = 5, 2 * time.Minute
		cycle          = 5 * time.Second // holds one poll and one probe of each bridge
		slot           = cycle / rounds / 6
		// A new process pays, once, for the first touch of each page of its heap, which the warm-up gets over with.
		warmUp = 4 * cycle
	)
	app := startApp(b)
	probed, sidecar := converted(b, app)
	type round struct {
		bridges  [2]endpoint
		used     [2]time.Duration
		executed time.Duration
	}
	var all [rounds]round
	var steps []step
	every := func(period, first time.Duration, do func()) {
		for at := first; at < window; at += period {
			steps = append(steps, step{warmUp + at, do})
		}
	}
	for i := range all {
		r := &all[i]
		slots := func(n int) time.Duration { return time.Duration(n*rounds+i) * slot }
		every(cycle, slots(0), func() { r.executed += runProbe(b, app) })
		for j := range r.bridges {
			ask := func(probe *corev1.Probe) func() {
				return func() { endpoint{r.bridges[j].Process, r.bridges[j].addr, probe.HTTPGet.Path}.expect(b, 200, "ok") }
			}
			polls, probes := slots(1+2*j), slots(2+2*j)
			steps = append(steps,
				step{polls, func() { r.bridges[j] = serving(proc.StartBridge(b, sidecar.Args...)) }},
				step{cycle + polls, func() { r.bridges[j].cpuPerProbe(b, 2000, "ok") }},
				step{warmUp, func() { r.used[j] -= r.bridges[j].CPU() }},
				step{warmUp + window, func() { r.used[j] += r.bridges[j].CPU() }})
			every(period(probed.LivenessProbe), probes, ask(probed.LivenessProbe))
			every(period(probed.ReadinessProbe), probes+cycle, ask(probed.ReadinessProbe))
			if j == 1 {
				every(period(sidecar.LivenessProbe), slots(5), ask(sidecar.LivenessProbe))
			}
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	start := time.Now()
	for _, s := range steps {
		time.Sleep(time.Until(start.Add(s.at)))
		s.do()
	}

	each := func(figure func(round) float64) (figures []float64) {
		for _, r := range all {
			figures = append(figures, figure(r))
		}
		return figures
	}
	perMinute := func(d time.Duration) float64 { return micros(d) / 1000 / window.Minutes() }
	ratios := each(func(r round) float64 { return r.used[0].Seconds() / r.executed.Seconds() })
	pinged := each(func(r round) float64 { return r.used[1].Seconds() / r.executed.Seconds() })
	fmt.Println(" ", strings.Join(sidecar.Args, " "))
	show("healthbridge, median", median(each(func(r round) float64 { return perMinute(r.used[0]) })), "ms")
	show("grpc_health_probe, median", median(each(func(r round) float64 { return perMinute(r.executed) })), "ms")
	judge(fmt.Sprintf("healthbridge / grpc_health_probe, median of %d rounds", rounds), median(ratios), "", 1.0/10)
	judge("healthbridge / grpc_health_probe, worst round", slices.Max(ratios), "", 1.0/8)
	show(fmt.Sprintf("added by the sidecar's own probe, every %v, median", period(sidecar.LivenessProbe)),
		median(each(func(r round) float64 { return perMinute(r.used[1] - r.used[0]) })), "ms")
	show("with that, % of grpc_health_probe, median", 100*median(pinged), "%")
	show("with that, % of grpc_health_probe, worst round", 100*slices.Max(pinged), "%")
}
