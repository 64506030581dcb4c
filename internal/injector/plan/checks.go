package plan

import (
	"cmp"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"

	"github.com/healthbridge/healthbridge/bridge"
	"github.com/healthbridge/healthbridge/internal/injector/model"
	"github.com/healthbridge/healthbridge/internal/injector/podspec"
)

// check is a target that one or more probes of a container ask about.
type check struct {
	model.Target
	probes []*candidate
}

// askSidecar turns a container's probes into checks of the sidecar. Those with the same target share one.
func (p *planner) askSidecar(c *model.Container, probes []*candidate) {
	var checks []check
	for _, probe := range probes {
		checks = merge(checks, probe, targetOf(probe.Probe, probe.Calls[0]))
	}
	for _, check := range checks {
		name := c.Name
		if len(checks) > 1 {
			name += "." + string(check.probes[0].Role) // no container's name has a dot
		}
		err := p.addCheck(c, name, check.Target)
		for _, probe := range check.probes {
			if err != nil {
				p.leave(probe.Probe, err)
			} else {
				p.convert(probe, name)
			}
		}
	}
}

// targetOf returns the check that one call of a probe would have to itself.
func targetOf(probe *model.Probe, call model.Call) model.Target {
	t := call.Target
	t.Interval = cmp.Or(t.Interval, interval(probe))
	t.Timeout = cmp.Or(t.Timeout, max(call.Waits.Total, bridge.DefaultTimeout))
	if !t.Varies("user-agent") {
		t.UserAgent = cmp.Or(t.UserAgent, userAgent(probe))
	}
	return t
}

// userAgent is what the probe sent unless it was told otherwise. Servers leave probes out of their logs by it, and
// some excuse them from authentication.
func userAgent(probe *model.Probe) string {
	if probe.Exec != nil {
		return "grpc_health_probe"
	}
	return "kube-probe/healthbridge" // kubelet puts its version after the slash
}

// merge adds a probe to the check for its target, which then polls as often and waits as long as any of them needs.
// A startup probe comes last, and leaves the interval to the others.
func merge(checks []check, probe *candidate, target model.Target) []check {
	for i, c := range checks {
		same := target
		same.Interval, same.Timeout = c.Interval, c.Timeout
		if !reflect.DeepEqual(same, c.Target) {
			continue
		}
		if probe.Role != podspec.Startup {
			checks[i].Interval = min(c.Interval, target.Interval)
		}
		checks[i].Timeout = max(c.Timeout, target.Timeout)
		checks[i].probes = append(checks[i].probes, probe)
		return checks
	}
	return append(checks, check{target, []*candidate{probe}})
}

// convert points a probe at a check.
func (p *planner) convert(probe *candidate, name string) {
	path := p.path(probe.Role, name)
	text := "asks " + path
	if probe.notNative != nil {
		text += ", and is no native probe because " + probe.notNative.Error()
	}
	converted := p.record(probe, corev1.ProbeHandler{HTTPGet: p.listener.get(path)}, text)

	if threshold, seconds := extendedFailures(probe.Probe, probe.Calls[0].Waits); threshold != 0 {
		converted.Original.FailureThreshold, converted.Written.FailureThreshold = probe.FailureThreshold, threshold
		p.Notes = append(p.Notes, Note{Outcome: Caution, Path: probe.Path.Join(thresholdField), Subject: probe.Subject(), Text: fmt.Sprintf(
			"failureThreshold goes from %d to %d: the probe waited for the app and the sidecar answers at once, so this keeps the %.0fs before a restart",
			probe.Failures(), threshold, seconds)})
	}
}
