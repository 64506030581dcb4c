//go:build bench && linux

package bench_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/healthbridge/healthbridge/internal/testing/proc"
	"github.com/healthbridge/healthbridge/internal/testing/server"
)

var otherBuild = flag.String("other-build", "", "the path of another build of healthbridge, for BenchmarkCPUPerMinute and BenchmarkCPUPerProbe to run beside this one")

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

// variant is one way to run the bridge, with a sample of each figure for each round.
type variant struct {
	name    string
	program string
	// isImage says that it runs as in a pod: with the settings of the image, and with the sidecar's own liveness probe.
	isImage     bool
	cpu, memory []float64 // in milliseconds a minute, and in MiB
}

// command returns the command of one round, which runs a copy of the program of its own. Two copies of one build can
// differ by 5% in CPU, so rounds that shared a file would all be off in the same direction.
func (v *variant) command(b *testing.B) []string {
	path, err := exec.LookPath(v.program)
	must(b, err)
	content, err := os.ReadFile(path)
	must(b, err)
	path = filepath.Join(b.TempDir(), "healthbridge")
	must(b, os.WriteFile(path, content, 0o700))
	if v.isImage {
		return []string{"GOMAXPROCS=1", path, "--supervise"}
	}
	return []string{path}
}

// This is the whole cost of a pod with default liveness and readiness probes, whose sidecar has the arguments that the
// injector writes. The peer is the same 12 probes a minute by grpc_health_probe, with a bare fork and exec and no
// container runtime. -other-build adds another build of the bridge, with the same arguments.
//
// The rounds run side by side, for two minutes so that each includes the garbage collection that Go forces that
// often. All their work is spread evenly over time, so that none of it follows work that has warmed the caches for it.
func BenchmarkCPUPerMinute(b *testing.B) {
	const (
		rounds, window = 5, 2 * time.Minute
		cycle          = 5 * time.Second // holds one poll and one probe of each bridge
		// A new process pays, once, for the first touch of each page of its heap, which the warm-up gets over with.
		warmUp = 4 * cycle
	)
	app := startApp(b)
	probed, sidecar := converted(b, app)
	alone := &variant{name: "healthbridge", program: "healthbridge"}
	image := &variant{name: "as in a pod", program: "healthbridge", isImage: true}
	other := &variant{name: "the other build", program: *otherBuild}
	variants := []*variant{alone, image}
	if *otherBuild != "" {
		variants = append(variants, other)
	}

	var steps []step
	every := func(period, first time.Duration, do func()) {
		for at := first; at < window; at += period {
			steps = append(steps, step{warmUp + at, do})
		}
	}
	perMinute := func(d time.Duration) float64 { return micros(d) / 1000 / window.Minutes() }
	executed, slot := make([]float64, rounds), cycle/time.Duration(rounds*(2+2*len(variants)))
	for round := range rounds {
		slots := func(n int) time.Duration { return time.Duration(n*rounds+round) * slot }
		every(cycle, slots(0), func() { executed[round] += perMinute(runProbe(b, app)) })
		for i, v := range variants {
			var bridge endpoint
			var before time.Duration
			ask := func(probe *corev1.Probe) func() {
				return func() { endpoint{bridge.Process, bridge.addr, probe.HTTPGet.Path}.expect(b, 200, "ok") }
			}
			command := slices.Concat(v.command(b), sidecar.Args)
			polls, probes := slots(2+2*i), slots(3+2*i)
			steps = append(steps,
				step{polls, func() {
					bridge = serving(proc.StartBridgeCommand(b, proc.Command(command...)))
				}},
				step{cycle + polls, func() { bridge.cpuPerProbe(b, 2000, "ok") }},
				step{warmUp, func() { before = bridge.CPU() }},
				step{warmUp + window, func() { v.cpu = append(v.cpu, perMinute(bridge.CPU()-before)) }},
				step{warmUp + window + slot, func() { v.memory = append(v.memory, bridge.steadyMemory(b, 8000)) }})
			every(period(probed.LivenessProbe), probes, ask(probed.LivenessProbe))
			every(period(probed.ReadinessProbe), probes+cycle, ask(probed.ReadinessProbe))
			if v.isImage {
				every(period(sidecar.LivenessProbe), slots(1), ask(sidecar.LivenessProbe))
			}
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	start := time.Now()
	for _, s := range steps {
		time.Sleep(time.Until(start.Add(s.at)))
		s.do()
	}

	fmt.Println(" ", strings.Join(sidecar.Args, " "))
	show("grpc_health_probe, CPU", median(executed), "ms")
	for _, v := range variants {
		show(v.name+", CPU", median(v.cpu), "ms")
		show(v.name+", CPU in the worst round", slices.Max(v.cpu), "ms")
		show(v.name+", CPU / grpc_health_probe", median(v.cpu)/median(executed), "")
		show(v.name+", steady memory", median(v.memory), "MiB")
	}
	if *otherBuild != "" {
		judge("CPU, healthbridge / the other build", median(alone.cpu)/median(other.cpu), "", 1.05)
		judge("steady memory, healthbridge / the other build", median(alone.memory)/median(other.memory), "", 1.05)
	}
}
