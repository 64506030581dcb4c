package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// mesh is a service mesh that intercepts kubelet's probes, and rewrites a pod's probes so that they still pass.
type mesh struct {
	name string
	// These are the annotations that the mesh puts on a pod that it has injected, that turn its rewriting off, and
	// that keep a pod out of the mesh.
	injected, rewrites, wanted string
}

var meshes = []mesh{
	{"Istio", "sidecar.istio.io/status", "sidecar.istio.io/rewriteAppHTTPProbers", "sidecar.istio.io/inject"},
	{"Consul", "consul.hashicorp.com/connect-inject-status", "consul.hashicorp.com/transparent-proxy-overwrite-probes", "consul.hashicorp.com/connect-inject"},
	{"Kuma", "kuma.io/sidecar-injected", "kuma.io/virtual-probes", "kuma.io/sidecar-injection"},
}

func isOff(value string) bool {
	on, err := strconv.ParseBool(value)
	return err == nil && !on || slices.Contains([]string{"disabled", "no", "off"}, strings.ToLower(value))
}

// unrewritten returns the reason why no probe over the network would reach this pod, if there is one.
func unrewritten(p *planner) error {
	pod := p.pod
	for _, m := range meshes {
		if isOff(pod.Annotations[m.rewrites]) && !isOff(pod.Labels[m.wanted]) && !isOff(pod.Annotations[m.wanted]) {
			return fmt.Errorf("%s is told not to rewrite probes, and only an exec probe then gets past its mutual TLS; remove the annotation %s", m.name, m.rewrites)
		}
	}
	return nil
}

func meshCameFirst(p *planner) error {
	var causes []error
	for _, m := range meshes {
		if _, injected := p.pod.Annotations[m.injected]; injected {
			causes = append(causes, fmt.Errorf("%s has injected the pod already, and would not route new probes past its mutual TLS; inject healthbridge first", m.name))
		}
	}
	return allOf(causes...)
}
