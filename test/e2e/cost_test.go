//go:build e2e

package e2e_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"
)

// BenchmarkNodeCPU measures what each kind of probe costs the whole node: kubelet, the runtime, the pods, and
// on a one-node cluster the control plane. The kinds take turns, and each is compared with pods that have no probes.
func BenchmarkNodeCPU(b *testing.B) {
	const rounds, replicas, settle, window = 3, 30, 20 * time.Second, 60 * time.Second
	const exec = `exec: {command: [grpc_health_probe, "-addr=:50051"]}`
	fleet := func(changes ...string) string {
		return manifest(b, "testdata/fleet.yaml", append(changes, "replicas: 1", fmt.Sprint("replicas: ", replicas))...)
	}
	kinds := []struct{ name, manifest string }{
		{"none", fleet("livenessProbe: {"+exec+"}", "", "readinessProbe: {"+exec+"}", "")},
		{"exec", fleet()},
		{"native", fleet(exec, "grpc: {port: 50051}")},
		{"injected", inject(b, fleet())},
	}

	ns, samples := newNamespace(b), map[string][]float64{}
	for range rounds {
		for _, kind := range kinds {
			ns.apply(kind.manifest)
			ns.awaitReady(replicas)
			time.Sleep(settle)
			cpu, at := ns.nodeCPU()
			time.Sleep(window)
			laterCPU, laterAt := ns.nodeCPU()
			samples[kind.name] = append(samples[kind.name], 1000*(laterCPU-cpu)/(laterAt-at))
			ns.kubectl("delete", "deployment/fleet")
			ns.awaitReady(0)
		}
	}

	median := func(kind string) float64 { return slices.Sorted(slices.Values(samples[kind]))[rounds/2] }
	cost := func(kind string) float64 { return (median(kind) - median("none")) / replicas }
	for _, kind := range kinds {
		fmt.Printf("%-9s node %4.0f millicores, per pod over none %5.2f\n", kind.name, samples[kind.name], cost(kind.name))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(cost("injected")/cost("exec"), "injected/exec")
	b.ReportMetric(cost("injected")/cost("native"), "injected/native")
}

// nodeCPU returns the node's CPU time, and when kubelet read it, in seconds.
func (ns namespace) nodeCPU() (cpu, at float64) {
	fields := ns.kubeletMetrics("resource", "node_cpu_usage_seconds_total")[0]
	cpu, _ = strconv.ParseFloat(fields[1], 64)
	milliseconds, _ := strconv.ParseFloat(fields[2], 64)
	return cpu, milliseconds / 1000
}
