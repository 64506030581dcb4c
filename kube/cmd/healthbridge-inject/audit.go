package main

import (
	"errors"
	"fmt"

	"github.com/healthbridge/healthbridge/internal/version"
	"github.com/healthbridge/healthbridge/kube/internal/injector/audit"
	"github.com/healthbridge/healthbridge/kube/internal/injector/plan"
)

const auditUsage = `Show how each workload is probed, and what injection with these flags would do to it.

Usage:
  healthbridge-inject audit [flags] [FILE|FOLDER...]

` + inputHelp + ` It also reads what a cluster has:
  kubectl get deploy,sts,ds,rs,cronjob,job,pod,limitrange,hpa -A -o yaml | healthbridge-inject audit

There is one row for each workload. PROBES lists its kinds of probe, RISK says why an exec probe may time out, SIDECAR
is the image of its sidecar, and INJECTION is what healthbridge-inject would do to it. audit changes nothing.

Exit codes:
  0  It wrote the report, whatever it found.
  1  It could not write the report.
  2  A flag is wrong, an input cannot be read, or there are no manifests.
`

func runAudit(args []string, p process) int {
	options, write := plan.DefaultOptions(version.String()), audit.WriteTable
	fs := newFlags()
	fs.FuncP("output", "o", "the `FORMAT`: table or json (default table)", func(format string) error {
		switch format {
		case "table":
			write = audit.WriteTable
		case "json":
			write = audit.WriteJSON
		default:
			return errors.New("use table or json")
		}
		return nil
	})
	options.AddFlags(fs)
	fs.Lookup("image").Usage = "the sidecar's `IMAGE`, which is optional here, and only affects the predicted conversion"
	if code, done := p.parse(fs, args, auditUsage); done {
		return code
	}
	if err := options.ValidateGiven(); err != nil {
		return p.fail(exitUsage, err)
	}
	rows, err := p.audit(fs.Args(), options)
	if err != nil {
		return p.fail(exitUsage, err)
	}
	if err := write(p.stdout, rows); err != nil {
		return p.fail(exitFailed, fmt.Errorf("writing the report: %w", err))
	}
	return exitOK
}

func (p process) audit(args []string, options plan.Options) ([]audit.Row, error) {
	in, err := p.findInput(args)
	if err != nil {
		return nil, err
	}
	defer in.progress.Clear()
	a, planned := audit.New(options), 0
	a.Around = func(audit.ID, *plan.Pod) {
		planned++
		in.progress.Update("healthbridge-inject: read %d objects, planned %d", in.objects, planned)
	}
	for _, path := range in.paths {
		if err := a.Read(in.documents(path)); err != nil {
			return nil, err
		}
	}
	if err := in.validate(options); err != nil {
		return nil, err
	}
	rows := a.Rows()
	if len(rows) == 0 {
		return rows, in.requireManifests()
	}
	return rows, nil
}
