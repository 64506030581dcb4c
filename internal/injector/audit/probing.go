package audit

import (
	"github.com/healthbridge/healthbridge/internal/injector/model"
)

// Probing is how a workload is probed today.
type Probing struct {
	Probes []ProbeKind `json:"probes"`
	// AtRisk is true if there are Risks.
	AtRisk        bool     `json:"at_risk"`
	Risks         []Risk   `json:"risks"`
	SidecarImages []string `json:"sidecar_images"`
}

// ProbeKind is a way to probe a container.
type ProbeKind string

// The kinds of probe.
const (
	GRPCExec  ProbeKind = "grpc-exec" // runs grpc_health_probe
	OtherExec ProbeKind = "exec"
	Bridged   ProbeKind = "healthbridge" // asks a sidecar
	GRPC      ProbeKind = "grpc"
	HTTP      ProbeKind = "http"
	TCP       ProbeKind = "tcp"
	Unknown   ProbeKind = "unknown" // the pod cannot be read
)

// Risk is a reason why a [GRPCExec] probe may time out while the app is well.
type Risk string

// The risks.
const (
	// ShortTimeout is a probe that kubelet kills before grpc_health_probe would give up.
	ShortTimeout Risk = "timeout"
	// CPULimit is a probe that must start a process within a CPU limit that the app may have used up.
	CPULimit Risk = "cpu-limit"
	// Unread is a probe in a pod that cannot be read, so that neither of the others can be ruled out.
	Unread Risk = "unread"
)

func (p Probing) merge(other Probing) Probing {
	risks := union(p.Risks, other.Risks)
	return Probing{union(p.Probes, other.Probes), len(risks) > 0, risks, union(p.SidecarImages, other.SidecarImages)}
}

func unreadableProbing(hasGRPCExec bool) Probing {
	if hasGRPCExec {
		return Probing{}.merge(Probing{Probes: []ProbeKind{GRPCExec}, Risks: []Risk{Unread}})
	}
	return Probing{}.merge(Probing{Probes: []ProbeKind{Unknown}})
}

func probingOf(pod *model.Pod) Probing {
	var p Probing
	podHasCPULimit := pod.Spec.Resources != nil && !pod.Spec.Resources.Limits.Cpu().IsZero()
	for _, c := range pod.Containers {
		if c.Bridge != nil {
			p.SidecarImages = append(p.SidecarImages, c.Image)
			continue // its own probes say nothing of the app
		}
		for _, probe := range c.Probes {
			kind := ProbeKind(probe.Kind)
			p.Probes = append(p.Probes, kind)
			// The command may be one that cannot be read, but a second is less than grpc_health_probe's defaults.
			if kind == GRPCExec && (probe.OutlastsTimeout() || probe.TimeoutSeconds <= 1 && probe.Unread != nil) {
				p.Risks = append(p.Risks, ShortTimeout)
			}
			if kind == GRPCExec && (podHasCPULimit || !c.Resources.Limits.Cpu().IsZero()) {
				p.Risks = append(p.Risks, CPULimit)
			}
		}
	}
	return Probing{}.merge(p)
}
