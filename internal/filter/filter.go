// Package filter injects the sidecar into every pod of a stream of manifests.
package filter

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/healthbridge/healthbridge/internal/execprobe"
	"github.com/healthbridge/healthbridge/internal/inject"
	"github.com/healthbridge/healthbridge/internal/manifest"
	"github.com/healthbridge/healthbridge/internal/patch"
)

// Result is the rewritten manifests, and what to tell the user.
type Result struct {
	Output manifest.Output
	Notes  []Note
	// Pods counts the pods that got a sidecar.
	Pods int
	// Converted and Left count probes.
	Converted, Left int

	objects   int
	cautioned bool // about liveness, which is the same for every pod
}

// Note is the planner's note, with the place that it is about.
type Note struct {
	inject.Note
	Position manifest.Position
	Object   string
}

func (n Note) String() string { return fmt.Sprintf("%s: %s: %s", n.Position, n.Object, n.Note) }

// Add rewrites one more file. After an error the result is incomplete, and must not be used.
func (r *Result) Add(file manifest.File, options inject.Options) error {
	for document, err := range file.Documents() {
		if err != nil {
			return err
		}
		var edits []patch.Edit
		for _, object := range document.Objects() {
			plan, err := planFor(object, options)
			if err != nil {
				return err
			}
			more, err := plan.Edits(object.PodPath)
			if err != nil {
				return err
			}
			edits = append(edits, more...)
			r.record(object, plan)
		}
		if err := r.Output.Add(document, edits); err != nil {
			return err
		}
	}
	return nil
}

func planFor(object manifest.Object, options inject.Options) (inject.Plan, error) {
	template, unreadable := object.Pod()
	if unreadable != nil {
		if errors.Is(unreadable, manifest.ErrNoPod) {
			unreadable = errors.New("the injector does not know where this kind keeps its pod; the webhook converts the pods that it creates")
		}
		var plan inject.Plan
		for _, path := range object.FindProbes(execprobe.Mentions) {
			plan.Notes = append(plan.Notes, inject.Note{Outcome: inject.Left, Path: path, Text: unreadable.Error()})
		}
		return plan, nil
	}

	pod := inject.Pod{PodTemplateSpec: template, Replicated: object.Kind != "Pod"}
	if template.Spec.HostNetwork {
		// The template tells revisions apart, so that old and new pods can share a node during a rollout.
		revision, err := json.Marshal(template)
		if err != nil {
			return inject.Plan{}, fmt.Errorf("%s: %w", object, err)
		}
		pod.Identity = strings.Join([]string{object.Kind, object.Namespace, object.Name, string(revision)}, "/")
	}
	return options.Plan(pod), nil
}

func (r *Result) record(object manifest.Object, plan inject.Plan) {
	r.objects++
	if plan.Sidecar != nil {
		r.Pods++
	}
	for _, note := range plan.Notes {
		switch {
		case note.Outcome == inject.Converted:
			r.Converted++
		case note.Outcome == inject.Left:
			r.Left++
		case note.Text == inject.LivenessCaution && r.cautioned:
			continue
		case note.Text == inject.LivenessCaution:
			r.cautioned = true
		}
		r.Notes = append(r.Notes, Note{note, object.Position(note.Path), object.String()})
	}
}

// Summary counts what was done, in one line.
func (r *Result) Summary() string {
	switch {
	case r.objects == 0:
		return "the input holds no manifests; if it is a pipe, check the command before it"
	case r.Converted+r.Left == 0:
		return "found no grpc_health_probe exec probe; nothing changed"
	default:
		return fmt.Sprintf("converted %s in %s, left %d", count(r.Converted, "probe"), count(r.Pods, "workload"), r.Left)
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
