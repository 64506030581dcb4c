package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/healthbridge/healthbridge/internal/route"
	"github.com/healthbridge/healthbridge/kube/internal/injector/model"
	"github.com/healthbridge/healthbridge/kube/internal/injector/patch"
	"github.com/healthbridge/healthbridge/kube/internal/injector/podspec"
	"github.com/healthbridge/healthbridge/kube/internal/injector/record"
)

// Plan decides what becomes of a pod. It changes nothing, and the same input always gives the same plan.
// A probe that cannot be converted faithfully is left as it is, with a note. A pod that was injected before is
// planned afresh, from the original that its record gives.
func (o Options) Plan(pod Pod) Plan {
	in := &injection{flags: o, pod: &pod}
	var planned *Plan
	for i := 0; planned == nil; i++ { // the last rule always decides
		planned = injectionRules[i].apply(in)
	}
	if !OptsOut(pod.Labels) {
		planned.Notes = append(planned.Notes, strayKeys(&pod)...)
	}
	return *planned
}

// injection is what the injectionRules have found out about one pod so far.
type injection struct {
	// flags are the options as the caller gave them, and pod is the pod as it stands.
	flags Options
	pod   *Pod

	// The rule "record" sets these. old is nil if the pod has no record.
	current *record.Pod
	old     *record.Record

	// The rule "settings" sets these. settings are the flags on top of the record's, without the pod's annotations.
	settings    Options
	planner     *planner
	badSettings error

	// The rule "probes" sets next. It is nil if the pod is to have no record.
	next *record.Record
}

func readRecord(in *injection) *Plan {
	current, err := in.pod.open()
	if err != nil {
		return in.refuse(err)
	}
	in.current, in.old = current, current.Record
	return nil
}

var errRecordInWorkload = errors.New("the record of its injection is in its workload's own annotations, which are not here; run this on the workload's whole manifest")

func leaveToWorkload(in *injection) *Plan {
	switch {
	case in.old == nil || !in.old.InWorkload:
		return nil
	case in.pod.Workload != nil:
		return in.refuse(errRecordInWorkload)
	}
	return in.leaveAlone(errInjectedBefore)
}

// readSettings never ends the plan. A bad setting is reported later, together with whatever else forbids a change.
func readSettings(in *injection) *Plan {
	var badRecord error
	in.settings, badRecord = in.flags.withRecorded(in.old)
	options, badAnnotation := in.settings.withAnnotations(in.pod.Annotations, in.current.Sidecar())
	tuning, badArgs := readTuning(in.pod.Annotations)
	in.planner = newPlanner(in.pod, in.current, options, tuning)
	in.badSettings = allOf(badRecord, badAnnotation, badArgs)
	return nil
}

func leaveForbiddenPod(in *injection) *Plan {
	switch why := allOf(in.planner.applyPodRules(anyChange), in.badSettings); {
	case why == nil:
		return nil
	case in.badSettings != nil, in.old != nil && !in.pod.Admission:
		return in.refuse(why)
	default:
		return in.leaveAlone(why)
	}
}

func planProbes(in *injection) *Plan {
	p := in.planner
	p.selectCures(in.pod.Cures)
	p.run()
	if len(p.Probes) == 0 {
		return nil
	}
	in.next = &record.Record{
		Injector: in.flags.version, Webhook: in.pod.Admission || in.old != nil && in.old.Webhook,
		Settings: in.settings.toRecord(), PinnedImage: pinsImage(in.pod.Annotations),
		Around: p.remember(), Probes: p.Probes, Sidecar: p.Sidecar,
	}
	p.MissingImage = p.Sidecar != nil && p.options.RequireImage() != nil
	return nil
}

const staysConvertedRule Rule = "stays-converted"

// keepStoredConversions keeps a stored manifest as it is if one of its converted probes would now be left. The app's
// image may no longer hold grpc_health_probe, so giving back the exec probe could restart the app for ever.
func keepStoredConversions(in *injection) *Plan {
	if in.planner.unconvertible == nil || in.old.Webhook {
		return nil
	}
	kept := in.refuse(cause{staysConvertedRule, fmt.Errorf(
		"%w. It stays converted, and only a new image applies to the pod; to get the exec probes back, run uninject", in.planner.unconvertible)})
	kept.Probes = in.old.Probes
	if sidecar := in.current.Sidecar(); sidecar.Container != nil {
		in.setImage(kept, sidecar)
	}
	return kept
}

func keepAddedProbesAnswered(in *injection) *Plan {
	if err := strandsProbe(in.current, in.next); err != nil {
		return in.refuse(err)
	}
	return nil
}

// deadlineAdvice names both of the app's deadlines. A longer timeoutSeconds alone does not give one reply more time,
// just as it did not change grpc_health_probe's -rpc-timeout.
const deadlineAdvice = "a probe that asks the sidecar has 60 added to its timeoutSeconds, so that kubelet waits for a slow sidecar; " +
	"to give the app 5s, set timeoutSeconds to 65, add the pod annotation \"" + ArgsAnnotation + ": --timeout=5s\", and run this again"

func writeEdits(in *injection) *Plan {
	change, err := in.current.Change(in.next)
	if err != nil {
		return in.refuse(err)
	}
	// Admission plugins and webhooks edit a pod as it is created, so those are no edits by hand.
	admitted := in.pod.Admission || in.pod.UID != "" || in.old != nil && in.old.Webhook
	if admitted {
		change.HandEdits = nil
	}
	p := in.planner
	p.describe(change)
	if p.Sidecar != nil && len(change.Rewritten) > 0 && !admitted {
		note := podNote(Caution, deadlineAdvice)
		note.General = true
		p.Notes = append(p.Notes, note)
	}
	if in.old != nil && in.old.Sidecar != nil && p.Sidecar == nil {
		p.caution("the sidecar is removed, since no probe asks it any more")
	}
	return &p.Plan
}

// leaveAlone returns the plan that changes nothing. Each probe that could have been converted gets a note with the cause.
func (in *injection) leaveAlone(why error) *Plan {
	if OptsOut(in.pod.Labels) {
		why = cause{"opt-out", errOptedOut}
	}
	p := planner{options: in.flags, pod: in.pod, containers: in.pod.read().Containers, obstacle: why, prepared: true}
	p.run()
	if len(in.pod.Cures) > 0 {
		p.CureErrors = []error{why}
	}
	return &p.Plan
}

// refuse is leaveAlone for a cause that the user must hear of, even if the pod has no probe to convert.
func (in *injection) refuse(why error) *Plan {
	planned := in.leaveAlone(why)
	if OptsOut(in.pod.Labels) {
		why = errOptedOut
	}
	if !slices.ContainsFunc(planned.Notes, func(n Note) bool { return n.Outcome == Left }) {
		note := podNote(Caution, "its probes are not changed: "+why.Error())
		note.Rule = ruleOf(why)
		planned.Notes = append(planned.Notes, note)
	}
	return planned
}

// setImage adds the edit that gives a sidecar the image that the user has named, if that differs.
func (in *injection) setImage(planned *Plan, sidecar podspec.Container) {
	options := in.planner.options
	if in.pod.Admission || !options.isGiven(imageOption) || sidecar.Image == options.Image {
		return
	}
	image, _ := json.Marshal(options.Image) // a string always marshals
	planned.edits = append(planned.edits, patch.Edit{Path: sidecar.Path.Join("image"), Value: image})
	planned.Notes = append(planned.Notes, Note{Outcome: Updated, Path: sidecar.Path, Text: "the sidecar's image"})
}

// strandsProbe refuses a change after which a probe that was added by hand might find nothing to answer it.
func strandsProbe(current *record.Pod, next *record.Record) error {
	added := current.AddedProbes()
	if len(added) == 0 {
		return nil
	}
	if recordedListener(next) == recordedListener(current.Record) {
		lost := checkNames(current.Record)
		for name := range checkNames(next) {
			delete(lost, name)
		}
		if len(lost) == 0 {
			return nil
		}
	}
	return fmt.Errorf("a %s that was added by hand asks the sidecar, and would get no answer after this change; write it as an exec probe, and run this again", added[0].Role.Field())
}

// recordedListener returns where a recorded sidecar listens, or zero if there is none.
func recordedListener(r *record.Record) (l listener) {
	l.host, l.port = r.Listener()
	return l
}

func checkNames(r *record.Record) map[string]bool {
	names := map[string]bool{}
	for _, probe := range r.Probes {
		if get := probe.Written.HTTPGet; get != nil {
			path, _, _ := strings.Cut(get.Path, "?")
			_, name := route.Parse(path)
			names[name] = true
		}
	}
	return names
}

// describe takes on a change's edits, and makes the notes tell of what changes now rather than of the whole plan.
func (p *Plan) describe(change record.Change) {
	p.edits, p.workloadEdits = change.Edits, change.WorkloadEdits
	unchanged := map[string]bool{}
	for _, note := range p.Notes {
		if note.Outcome == Converted || note.Outcome == Extended {
			unchanged[note.Path.String()] = true
		}
	}
	for _, probe := range change.Rewritten {
		delete(unchanged, probe.Path.String())
	}
	p.Notes = slices.DeleteFunc(p.Notes, func(n Note) bool { return unchanged[n.Path.String()] && n.Outcome != Left })

	for _, probe := range change.Restored {
		p.Notes = append(p.Notes, Note{Outcome: Restored, Path: probe.Path, Subject: probe.Subject(), Text: "is as it was before the injection"})
	}
	if len(change.SidecarFields) > 0 {
		p.Notes = append(p.Notes, podNote(Updated, "the sidecar's "+strings.Join(change.SidecarFields, ", ")))
	}
	for _, edit := range change.HandEdits {
		note := Note{Outcome: Caution, Path: edit.Path, Text: "an edit by hand is kept: " + edit.What}
		if !edit.Kept {
			note.Lost, note.Text = true, "an edit by hand is lost: "+edit.What
		}
		if !edit.Kept && p.Sidecar != nil {
			note.Text += "; to make a change last, use a flag or a " + Prefix + " annotation"
		}
		p.Notes = append(p.Notes, note)
	}
}

// Original returns a pod as it was before its injection. The paths in its Model are those of the pod as it stands.
func Original(pod Pod) (Pod, error) {
	current, err := pod.open()
	switch {
	case err != nil:
		return pod, err
	case current.Record != nil && current.Record.InWorkload:
		return pod, errRecordInWorkload
	}
	return originalOf(pod, current), nil
}

func originalOf(pod Pod, current *record.Pod) Pod {
	if current.Record != nil {
		template, containers := current.Original()
		pod.PodTemplateSpec, pod.Model = *template, model.ReadContainers(template, containers)
	}
	return pod
}

// Uninject returns the plan that gives a pod back as it was before its injection.
func Uninject(pod Pod) Plan {
	change, err := undo(&pod)
	if err != nil {
		return Plan{Notes: []Note{podNote(Left, err.Error())}}
	}
	var p Plan
	p.describe(change)
	return p
}

func undo(pod *Pod) (record.Change, error) {
	current, err := pod.open()
	switch {
	case err != nil:
	case current.Record == nil:
		err = cannotUndoUnrecorded(pod)
	case current.Record.InWorkload:
		err = errRecordInWorkload
	default:
		err = strandsProbe(current, nil)
	}
	if err != nil {
		return record.Change{}, err
	}
	return current.Change(nil)
}
