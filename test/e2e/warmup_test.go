//go:build e2e

package e2e_test

import (
	"testing"
	"time"
)

// With default timings, kubelet's third liveness probe comes 30 s after it takes on the pod, and decides whether the
// app is restarted. It must see the app as it is then, and not the NOT_SERVING of a poll before the warm-up ended.
//
// If the app takes over 3 s to be started, that probe comes during the warm-up, and an exec probe would restart it
// too. So the first pod starts before the parallel tests load the node, and a trial that is spoiled so is repeated.
func TestAnAppThatWarmsUpFor27SecondsIsNotRestarted(t *testing.T) {
	const warmUp = 27 * time.Second
	injected := inject(t, manifest(t, "testdata/warmup.yaml"))
	start := func() pod {
		p := pod{newNamespace(t), "warmup"}
		p.awaitKubeletOlderThan(10 * time.Second)
		p.apply(injected)
		p.kubectl("wait", "--for=jsonpath={.status.phase}=Running", "pod", p.name, "--timeout=2m")
		return p
	}
	p := start()
	t.Parallel()

	for trial := 1; ; trial++ {
		p.await("whether the app is Ready or has been restarted", func() bool { return p.ready() || p.restarts("app") > 0 })
		p.outlive(1)
		ended := p.get().Status.ContainerStatuses[0].LastTerminationState.Terminated
		if ended == nil {
			break
		}
		// These times are in whole seconds.
		if lived := ended.FinishedAt.Sub(ended.StartedAt.Time); lived > warmUp+time.Second || trial == 6 {
			t.Fatalf("in trial %d the app was restarted after %v", trial, lived)
		}
		t.Logf("trial %d was spoiled: the third probe came during the warm-up", trial)
		p.kubectl("delete", "pod", p.name, "--wait=false")
		p = start()
	}
	p.expectRestarts(0, 0)
	if failed := p.probes(`container="app"`, "Liveness", `result="failed"`); failed == 0 {
		t.Error("no liveness probe came during the warm-up")
	}
}

// awaitKubeletOlderThan is for tests of timing. A kubelet that is younger than a probe's period delays it at random.
func (ns namespace) awaitKubeletOlderThan(period time.Duration) {
	ns.tb.Helper()
	joined, err := time.Parse(time.RFC3339, ns.kubectl("get", "nodes", "-o", "jsonpath={.items[0].metadata.creationTimestamp}"))
	if err != nil {
		ns.tb.Fatal(err)
	}
	time.Sleep(time.Until(joined.Add(period + time.Second)))
}
