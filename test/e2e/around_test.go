//go:build e2e

package e2e_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// The pods are at their CPU limit. The control is the same workload, injected with no sight of its autoscaler.
func TestAnInjectedWorkloadStillScales(t *testing.T) {
	t.Parallel()
	sized, control := newNamespace(t), newNamespace(t)
	serveMetricsAPI(sized)
	workload, autoscaler := manifest(t, "testdata/scaled.yaml"), manifest(t, "testdata/autoscaler.yaml")
	sized.apply(inject(t, workload+"---\n"+autoscaler))
	control.apply(inject(t, workload) + "---\n" + autoscaler)

	read := func(p pod) (utilization, replicas string) {
		p.await("whether the autoscaler has read the pod", func() bool {
			p.apply(manifest(t, "testdata/podmetrics.yaml", "NAME", p.name, "NOW", time.Now().UTC().Format(time.RFC3339)))
			status := p.kubectl("get", "hpa", "scaled", "-o", "jsonpath={.status.currentMetrics[0].resource.current.averageUtilization} {.status.desiredReplicas}")
			utilization, replicas, _ = strings.Cut(status, " ")
			return utilization != ""
		})
		return utilization, replicas
	}
	for p, want := range map[pod]string{sized.awaitReady(1)[0]: "2", control.awaitReady(1)[0]: "1"} {
		utilization, replicas := read(p)
		t.Logf("the autoscaler reads %s%%, and wants %s pods", utilization, replicas)
		if replicas != want {
			t.Errorf("want %s pods", want)
		}
		p.kubectl("delete", "deployment", "scaled", "--wait=false")
	}
}

// serveMetricsAPI makes the API server itself serve the metrics API, from objects that the test writes.
func serveMetricsAPI(ns namespace) {
	const definition = "crd/pods.metrics.k8s.io"
	if ns.kubectl("get", "apiservice", "v1beta1.metrics.k8s.io", "--ignore-not-found", "-o", "jsonpath={.spec.service.name}") != "" {
		ns.tb.Skip("the cluster has a metrics server, whose figures the test cannot choose")
	}
	ns.apply(manifest(ns.tb, "testdata/metricsapi.yaml"))
	ns.tb.Cleanup(func() { ns.kubectl("delete", definition, "--wait=false") })
	ns.kubectl("wait", "--for=condition=Established", definition)
}

func TestAJobDoesItsWorkWhileItsSidecarIsKilled(t *testing.T) {
	t.Parallel()
	const work = 50 * time.Second
	ns := newNamespace(t)
	ns.apply(pipe(t, manifest(t, "testdata/job.yaml", "WORK", work.String()), "healthbridge-inject", "--image", os.Getenv("IMAGE")))
	ns.kubectl("wait", "--for=condition=Complete", "job/work", "--timeout=175s")

	status := ns.pods()[0].Status
	if restarts := status.InitContainerStatuses[0].RestartCount; restarts < 2 {
		t.Errorf("the sidecar has restarted %d times, so it was hardly killed", restarts)
	}
	app := status.ContainerStatuses[0]
	if ran := app.State.Terminated.FinishedAt.Sub(app.State.Terminated.StartedAt.Time); app.Name != "app" || ran < work-time.Second {
		t.Errorf("the Job is complete after %s has done %v of its %v of work", app.Name, ran, work)
	}
}

// One pod can be spared by luck, so these are frozen at different moments of their probes' period. The test runs
// alone, since it is a race between two probes and the node's time to start a container.
func TestAFrozenSidecarIsReplacedBeforeTheAppIsRestarted(t *testing.T) {
	const count, period = 4, 10 * time.Second
	ns := newNamespace(t)
	for i := range count {
		// The request gives the sidecar one too, and so some CPU on a busy node.
		changes := []string{"name: killable", fmt.Sprint("name: frozen-", i), "- name: app", "- name: app\n      resources: {requests: {cpu: 10m}}"}
		ns.apply(inject(t, manifest(t, "testdata/killable.yaml", changes...)))
	}
	pods := ns.awaitReady(count)
	t.Cleanup(func() { ns.kubectl("delete", "pods", "--all", "--grace-period=1", "--wait=false") })
	for _, p := range pods {
		p.await("whether the sidecar is being probed", func() bool { return p.probes(`container="healthbridge"`, `"successful"`) > 0 })
	}
	failed := func(p pod) int { return p.probes(`container="app"`, "Liveness", `"failed"`) }
	before := map[pod]int{}
	for _, p := range pods {
		before[p] = failed(p) // the first may have come before the app listened
	}
	for i, p := range pods {
		script := fmt.Sprintf(`(sleep %.1f; kill -STOP "$(pidof healthbridge)") >/dev/null 2>&1 &`, (period * time.Duration(i) / count).Seconds())
		p.exec("shell", "sh", "-c", script)
	}
	for _, p := range pods {
		p.await("whether the sidecar has been replaced", func() bool { return p.restarts("healthbridge") > 0 })
	}
	pods[count-1].outlive(3)
	ns.awaitReady(count)
	for _, p := range pods {
		t.Logf("%s: %d of the app's liveness probes failed", p.name, failed(p)-before[p])
		// The injector allows 9 s, of which 2 s pass before kubelet kills a frozen process.
		sidecar := p.get().Status.InitContainerStatuses[0]
		if took := sidecar.State.Running.StartedAt.Sub(sidecar.LastTerminationState.Terminated.FinishedAt.Time); took > 7*time.Second && p.restarts("app") > 0 {
			t.Skipf("the node took %v to start a container, which no timing of probes makes up for", took)
		}
		p.expectRestarts(0, 1)
	}
}
