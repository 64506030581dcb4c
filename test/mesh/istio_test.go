//go:build mesh

// Package mesh_test passes the injector's output through Istio's own injection, and asks a real bridge the rewritten
// probes through Istio's own agent. There is no Envoy, which those probes do not meet.
package mesh_test

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/healthbridge/healthbridge/internal/testing/proc"
	"github.com/healthbridge/healthbridge/internal/testing/server"
)

func TestMain(m *testing.M) { os.Exit(proc.Main(m, "healthbridge", "healthbridge-inject")) }

// pipe returns what a command prints for this input.
func pipe(t *testing.T, input string, words ...string) string {
	t.Helper()
	cmd := proc.Command(words...)
	cmd.Stdin = strings.NewReader(input)
	return proc.Start(t, cmd).Expect(0).Stdout.String()
}

func decode[T corev1.Pod | corev1.ConfigMap](t *testing.T, text string) (object T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

// throughIstio injects a manifest with the templates and default values of Istio's own chart.
func throughIstio(t *testing.T, manifest string, nativeProxy bool) string {
	t.Helper()
	source := strings.TrimSpace(pipe(t, "", "go", "list", "-C", "istio", "-m", "-f", "{{.Dir}}", "istio.io/istio"))
	settings := decode[corev1.ConfigMap](t, pipe(t, "", "helm", "template", "istiod", source+"/manifests/charts/istio-control/istio-discovery",
		"--show-only", "templates/istiod-injector-configmap.yaml")).Data
	return pipe(t, manifest, fmt.Sprint("ENABLE_NATIVE_SIDECARS=", nativeProxy), "istio-parts", "inject", settings["config"], settings["values"])
}

// pod is an app with exec probes, and the port that its sidecar is to have.
type pod struct {
	app      *server.Server
	port     string
	manifest string
}

func newPod(t *testing.T, annotations string) pod {
	t.Helper()
	p := pod{app: server.Start(t, server.Options{}), port: server.Port(server.FreeAddr(t))}
	text, err := os.ReadFile("testdata/pod.yaml")
	if err != nil {
		t.Fatal(err)
	}
	annotations = strings.ReplaceAll(annotations, "SIDECAR_PORT", p.port)
	p.manifest = strings.NewReplacer("APP_PORT", server.Port(p.app.Addr), "ANNOTATIONS", annotations).Replace(string(text))
	return p
}

func (p pod) convert(t *testing.T, manifest string, flags ...string) string {
	t.Helper()
	return pipe(t, manifest, append([]string{"healthbridge-inject", "--image", "healthbridge:test", "--port", p.port}, flags...)...)
}

func container(pod corev1.Pod, name string) *corev1.Container {
	all := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	if i := slices.IndexFunc(all, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		return &all[i]
	}
	return nil
}

func variable(c *corev1.Container, name string) string {
	if i := slices.IndexFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == name }); i >= 0 {
		return c.Env[i].Value
	}
	return ""
}

// startBridge runs the pod's sidecar with the arguments that it has after both injections.
func startBridge(t *testing.T, pod corev1.Pod) *proc.Bridge {
	t.Helper()
	sidecar := container(pod, "healthbridge")
	if sidecar == nil {
		t.Fatal("the pod has no sidecar")
	}
	addr := "127.0.0.1" + variable(sidecar, "HEALTHBRIDGE_LISTEN")
	process := proc.Start(t, proc.Command(append([]string{"HEALTHBRIDGE_LISTEN=" + addr, "healthbridge"}, sidecar.Args...)...))
	return &proc.Bridge{Process: process.AwaitPort(addr), Addr: addr}
}

// startAgent runs Istio's agent on a free port, which stands for the pod's 15020.
func startAgent(t *testing.T, pod corev1.Pod) *proc.Bridge {
	t.Helper()
	addr := server.FreeAddr(t)
	probers := variable(container(pod, "istio-proxy"), "ISTIO_KUBE_APP_PROBERS")
	process := proc.Start(t, proc.Command("istio-parts", "agent", server.Port(addr), probers))
	return &proc.Bridge{Process: process.AwaitPort(addr), Addr: addr}
}

// expectAppFollowed takes the app down and up. The probes of the app must follow it, and the sidecar's must not.
func expectAppFollowed(t *testing.T, app *server.Server, pod corev1.Pod, asked *proc.Bridge, wantPort string) {
	t.Helper()
	path := func(probe *corev1.Probe) string {
		if probe.HTTPGet == nil || probe.HTTPGet.Port.String() != wantPort {
			t.Fatalf("a probe does not ask port %s: %v", wantPort, probe)
		}
		return probe.HTTPGet.Path
	}
	c := container(pod, "app")
	for _, status := range []healthpb.HealthCheckResponse_ServingStatus{healthpb.HealthCheckResponse_SERVING, healthpb.HealthCheckResponse_NOT_SERVING, healthpb.HealthCheckResponse_SERVING} {
		app.Set("", status)
		want := 200
		if status != healthpb.HealthCheckResponse_SERVING {
			want = 503 // liveness too, if it is still strict
		}
		if container(pod, "healthbridge") == nil && want != 200 {
			want = 500 // the agent asks a grpc probe itself
		}
		for _, probe := range []*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
			asked.Becomes(path(probe), want)
		}
		if sidecar := container(pod, "healthbridge"); sidecar != nil {
			asked.Becomes(path(sidecar.LivenessProbe), 200)
		}
	}
}

const agentPort = "15020"

func TestRewrittenProbesFollowTheApp(t *testing.T) {
	for name, c := range map[string]struct {
		nativeProxy bool
		flags       []string
	}{
		"a native proxy":    {nativeProxy: true},
		"a plain proxy":     {},
		"a classic sidecar": {flags: []string{"--classic"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPod(t, "")
			meshed := decode[corev1.Pod](t, throughIstio(t, p.convert(t, p.manifest, c.flags...), c.nativeProxy))
			if native := container(meshed, "istio-proxy").RestartPolicy != nil; native != c.nativeProxy {
				t.Fatalf("Istio's proxy is a native sidecar: %v", native)
			}
			bridge, agent := startBridge(t, meshed), startAgent(t, meshed)
			expectAppFollowed(t, p.app, meshed, agent, agentPort)

			bridge.Kill()
			agent.Is(container(meshed, "healthbridge").LivenessProbe.HTTPGet.Path, 500)
		})
	}
}

func TestNativeProbesAreRewrittenToo(t *testing.T) {
	p := newPod(t, "")
	meshed := decode[corev1.Pod](t, throughIstio(t, p.convert(t, p.manifest, "--prefer-native"), true))
	if container(meshed, "healthbridge") != nil {
		t.Fatal("the pod has a sidecar")
	}
	expectAppFollowed(t, p.app, meshed, startAgent(t, meshed), agentPort)
}

func TestAnExcludedPortIsAskedDirectly(t *testing.T) {
	const excluded = `traffic.sidecar.istio.io/excludeInboundPorts: "SIDECAR_PORT", `
	for name, inject := range map[string]func(*testing.T) (pod, string){
		"with no rewriting": func(t *testing.T) (pod, string) {
			p := newPod(t, excluded+`sidecar.istio.io/rewriteAppHTTPProbers: "false"`)
			return p, throughIstio(t, p.convert(t, p.manifest), true)
		},
		"after Istio's injection": func(t *testing.T) (pod, string) {
			p := newPod(t, excluded)
			return p, p.convert(t, throughIstio(t, p.manifest, true))
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, text := inject(t)
			meshed := decode[corev1.Pod](t, text)
			redirect := container(meshed, "istio-init").Args
			if bypass := redirect[slices.Index(redirect, "-d")+1]; !slices.Contains(strings.Split(bypass, ","), p.port) {
				t.Fatalf("only the ports %s bypass the proxy, and the sidecar has %s", bypass, p.port)
			}
			bridge := startBridge(t, meshed)
			if _, port, _ := net.SplitHostPort(bridge.Addr); port != p.port {
				t.Fatalf("the sidecar moved from %s to %s", p.port, port)
			}
			expectAppFollowed(t, p.app, meshed, bridge, p.port)
		})
	}
}

func TestAPodThatIstioHasInjectedIsLeft(t *testing.T) {
	p := newPod(t, "")
	for name, manifest := range map[string]string{"with exec probes": p.manifest, "converted": p.convert(t, p.manifest)} {
		if meshed := throughIstio(t, manifest, true); p.convert(t, meshed) != meshed {
			t.Errorf("a pod %s was changed after Istio's injection", name)
		}
	}
}
