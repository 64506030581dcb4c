//go:build e2e

// Package e2e_test runs pods under a real kubelet. It takes any one-node cluster in KUBECONFIG that has the
// images named by the Makefile, and works in namespaces of its own.
package e2e_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/healthbridge/healthbridge/internal/testing/proc"
	"github.com/healthbridge/healthbridge/internal/testing/wait"
)

func TestMain(m *testing.M) {
	// Never the default context, which may be somebody's real cluster.
	for _, name := range []string{"KUBECONFIG", "IMAGE", "INJECT_IMAGE", "EXAMPLE_IMAGE", "BUSYBOX_IMAGE"} {
		if os.Getenv(name) == "" {
			fmt.Fprintf(os.Stderr, "CANNOT RUN: %s is not set; see docs/development.md\n", name)
			os.Exit(1)
		}
	}
	os.Exit(proc.Main(m, "healthbridge-inject", "kubectl-healthbridge", "kubectl_complete-healthbridge"))
}

// Labels of a namespace.
const (
	restricted = "pod-security.kubernetes.io/enforce=restricted"
	optIn      = "healthbridge/inject=true"
)

// namespace is where one test works.
type namespace struct {
	tb   testing.TB
	name string
}

func newNamespace(tb testing.TB, labels ...string) namespace {
	tb.Helper()
	ns := namespace{tb, "e2e-" + strings.ToLower(rand.Text()[:8])}
	ns.kubectl("create", "namespace", ns.name)
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Log(ns.kubectl("get", "pods,events"))
		}
		ns.kubectl("delete", "namespace", ns.name, "--wait=false")
	})
	for _, label := range labels {
		ns.kubectl("label", "namespace", ns.name, label)
	}
	ns.kubectl("wait", "--for=create", "serviceaccount/default")
	return ns
}

func (ns namespace) kubectl(args ...string) string {
	ns.tb.Helper()
	return pipe(ns.tb, "", append([]string{"kubectl", "-n", ns.name}, args...)...)
}

func (ns namespace) apply(manifest string) {
	ns.tb.Helper()
	pipe(ns.tb, manifest, "kubectl", "-n", ns.name, "apply", "-f", "-")
}

func pipe(tb testing.TB, stdin string, words ...string) string {
	tb.Helper()
	cmd := proc.Command(words...)
	cmd.Stdin = strings.NewReader(stdin)
	return proc.Start(tb, cmd).Expect(0).Stdout.String()
}

// manifest reads a file, with the images under test in place of those that it names, and any other changes made.
func manifest(tb testing.TB, path string, oldAndNew ...string) string {
	tb.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	for change := range slices.Chunk(oldAndNew, 2) {
		if !bytes.Contains(text, []byte(change[0])) {
			tb.Fatalf("%s has no %q", path, change[0])
		}
	}
	return withImages(string(text), oldAndNew...)
}

// withImages puts the images under test in place of those that a manifest names, and makes any other changes.
func withImages(text string, oldAndNew ...string) string {
	return strings.NewReplacer(append(oldAndNew,
		"healthbridge:dev", os.Getenv("IMAGE"), "healthbridge-example:dev", os.Getenv("EXAMPLE_IMAGE"), "busybox:stable", os.Getenv("BUSYBOX_IMAGE"),
	)...).Replace(text)
}

func inject(tb testing.TB, manifest string) string {
	tb.Helper()
	return pipe(tb, manifest, "healthbridge-inject", "--strict", "--image", os.Getenv("IMAGE"))
}

// await waits for a condition. It pauses between tries, since each runs kubectl.
func (ns namespace) await(what string, condition func() bool) {
	ns.tb.Helper()
	wait.EqualWithin(ns.tb, 4*time.Minute, what, true, func() bool {
		time.Sleep(500 * time.Millisecond)
		return condition()
	})
}

func (ns namespace) pods() []corev1.Pod {
	ns.tb.Helper()
	var list corev1.PodList
	if err := json.Unmarshal([]byte(ns.kubectl("get", "pods", "-o", "json")), &list); err != nil {
		ns.tb.Fatal(err)
	}
	return list.Items
}

// awaitReady waits until the namespace has just n pods, all Ready.
func (ns namespace) awaitReady(n int) (ready []pod) {
	ns.tb.Helper()
	ns.await(fmt.Sprint("whether ", n, " pods are Ready"), func() bool {
		all := ns.pods()
		ready = nil
		for _, p := range all {
			if isReady(p) {
				ready = append(ready, pod{ns, p.Name})
			}
		}
		return len(all) == n && len(ready) == n
	})
	return ready
}

func isReady(p corev1.Pod) bool {
	return p.DeletionTimestamp == nil && slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// pod is a pod whose app, in the container "app", is the example.
type pod struct {
	namespace
	name string
}

func (p pod) get() (got corev1.Pod) {
	p.tb.Helper()
	if err := json.Unmarshal([]byte(p.kubectl("get", "pod", p.name, "-o", "json")), &got); err != nil {
		p.tb.Fatal(err)
	}
	return got
}

func (p pod) ready() bool { return isReady(p.get()) }

func (p pod) restarts(container string) int32 {
	p.tb.Helper()
	status := p.get().Status
	for _, c := range append(status.InitContainerStatuses, status.ContainerStatuses...) {
		if c.Name == container {
			return c.RestartCount
		}
	}
	return 0 // it has not started yet
}

func (p pod) expectRestarts(app, sidecar int32) {
	p.tb.Helper()
	if a, s := p.restarts("app"), p.restarts("healthbridge"); a != app || s != sidecar {
		p.tb.Fatalf("the app has restarted %d times and the sidecar %d, want %d and %d", a, s, app, sidecar)
	}
}

func (p pod) exec(container string, command ...string) string {
	p.tb.Helper()
	return p.kubectl(append([]string{"exec", p.name, "-c", container, "--"}, command...)...)
}

func (p pod) events() string {
	return p.kubectl("get", "events", "--field-selector", "involvedObject.name="+p.name)
}

// kubeletMetrics returns the lines of one of kubelet's pages of metrics that hold all of parts, split into fields.
func (ns namespace) kubeletMetrics(page string, parts ...string) (found [][]string) {
	ns.tb.Helper()
	node := ns.kubectl("get", "nodes", "-o", "jsonpath={.items[0].metadata.name}")
	for line := range strings.Lines(ns.kubectl("get", "--raw", "/api/v1/nodes/"+node+"/proxy/metrics/"+page)) {
		if line[0] != '#' && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			found = append(found, strings.Fields(line))
		}
	}
	return found
}

// probes is kubelet's own count of the pod's probes whose labels hold all of parts.
func (p pod) probes(parts ...string) (total int) {
	p.tb.Helper()
	for _, fields := range p.kubeletMetrics("probes", append(parts, "prober_probe_total{", `"`+p.namespace.name+`"`, `pod="`+p.name+`"`)...) {
		n, _ := strconv.Atoi(fields[1])
		total += n
	}
	return total
}

// outlive waits for n more liveness probes of the app, whatever they find. That is how a test shows that
// something does not happen.
func (p pod) outlive(n int) {
	p.tb.Helper()
	count := func() int { return p.probes(`container="app"`, "Liveness") }
	goal := count() + n
	p.await("whether more liveness probes have run", func() bool {
		time.Sleep(2 * time.Second)
		return count() >= goal
	})
}
