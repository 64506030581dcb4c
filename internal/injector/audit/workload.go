package audit

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthbridge/healthbridge/internal/injector/execprobe"
	"github.com/healthbridge/healthbridge/internal/injector/manifest"
	"github.com/healthbridge/healthbridge/internal/injector/model"
	"github.com/healthbridge/healthbridge/internal/injector/patch"
	"github.com/healthbridge/healthbridge/internal/injector/record"
)

// id names an object.
type id struct{ namespace, kind, name string }

// object is an input object that has a pod, as a row of its own.
type object struct {
	Row
	// controller is the zero id for an object that is a workload in its own right.
	controller id
	// templateHash is the suffix that a Deployment gives to the name of this pod's ReplicaSet.
	templateHash string
	running      bool // it is a Pod that has not ended
	injected     bool
}

func (o *object) id() id { return id{o.Namespace, o.Kind, o.Name} }

// readObject returns false for an object that has nothing to do with pods.
func readObject(o manifest.Object) (*object, bool) {
	root := o.Root()
	position := root.Position(nil)
	read := &object{Row: Row{Namespace: o.Namespace, Kind: o.Kind, Name: o.Name, File: position.File, Line: position.Line}}
	template, unreadable := o.Pod()
	if unreadable == nil {
		read.Probing, read.templateHash = probingOf(model.Read(&template)), template.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
		if r, _ := record.Read(template.Annotations); r != nil { // the plan has a note on a damaged one
			read.Record = &Record{r.Injector, r.Settings["image"], r.Webhook}
		}
		read.injected = read.Record != nil || len(read.SidecarImages) > 0
	} else {
		mentioned := len(o.FindProbes(execprobe.Mentions)) > 0
		if !mentioned && errors.Is(unreadable, manifest.ErrNoPod) {
			return nil, false
		}
		read.Probing = unreadableProbing(mentioned)
	}

	// The API server writes these two fields. If they are missing or malformed, the object stands alone.
	var phase corev1.PodPhase
	var owners metav1.ObjectMeta
	_ = json.Unmarshal(root.Field(patch.Path{"status", "phase"}), &phase)
	_ = json.Unmarshal(root.Field(patch.Path{"metadata", "ownerReferences"}), &owners.OwnerReferences)
	read.running = o.Kind == "Pod" && phase != corev1.PodSucceeded && phase != corev1.PodFailed
	// An operator's Deployment is still a workload, and a node is the controller of all its static pods.
	isPart := slices.Contains([]string{"Pod", "ReplicaSet", "ReplicationController", "Job"}, o.Kind)
	if owner := metav1.GetControllerOf(&owners); owner != nil && isPart && owner.Kind != "Node" {
		read.controller = id{o.Namespace, owner.Kind, owner.Name}
	}
	return read, true
}

// workload is an object that users manage, with what its controller has made from it.
type workload struct {
	id
	// template is the workload itself, or, if the input lacks it, the first object that belongs to it.
	template *object
	pods     []*object // those that are running
}

// groupByWorkload keeps the order of the input. Workloads that share a name, as in a folder for each environment,
// stay apart.
func groupByWorkload(objects []*object) []*workload {
	var workloads []*workload
	byID, controllers := map[id]*workload{}, map[id]id{}
	for _, o := range objects {
		if o.controller != (id{}) {
			controllers[o.id()] = o.controller
			continue
		}
		byID[o.id()] = &workload{id: o.id(), template: o}
		workloads = append(workloads, byID[o.id()])
	}
	for _, o := range objects {
		top := o.controller
		if top == (id{}) {
			continue
		}
		// A pod is at most two steps from its workload. With its ReplicaSet missing, that one's name still tells.
		if above, known := controllers[top]; known {
			top = above
		} else if name, ok := strings.CutSuffix(top.name, "-"+o.templateHash); ok && top.kind == "ReplicaSet" && byID[top] == nil {
			top.kind, top.name = "Deployment", name
		}
		if byID[top] == nil {
			byID[top] = &workload{id: top, template: o}
			workloads = append(workloads, byID[top])
		}
		if o.running {
			byID[top].pods = append(byID[top].pods, o)
		}
	}
	return workloads
}
