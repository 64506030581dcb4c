package main

import (
	"context"
	"fmt"
	"os"

	"github.com/healthbridge/healthbridge/internal/version"
	"github.com/healthbridge/healthbridge/kube/internal/injector/cures"
	"github.com/healthbridge/healthbridge/kube/internal/injector/files"
	"github.com/healthbridge/healthbridge/kube/internal/injector/filter"
	"github.com/healthbridge/healthbridge/kube/internal/injector/manifest"
	"github.com/healthbridge/healthbridge/kube/internal/injector/plan"
)

const filterUsage = `Move grpc_health_probe exec probes to a healthbridge sidecar.

Usage:
  healthbridge-inject [flags] [FILE|FOLDER...]   rewrite manifests, and print them
  healthbridge-inject uninject [FILE|FOLDER...]  give rewritten manifests their original probes back
  healthbridge-inject audit [FILE|FOLDER...]     show how each workload is probed, and what would change
  healthbridge-inject lint [FILE|FOLDER...]      find mistakes in probes and sidecars
  healthbridge-inject webhook [flags]            rewrite pods as an admission webhook

Each command has its own --help.

` + inputHelp + ` The manifests go to stdout. Notes go to stderr, and say what became of each probe.

Examples:
  helm template app ./chart | healthbridge-inject --image IMAGE > injected.yaml
  healthbridge-inject --image IMAGE --plan plan.yaml -w k8s/
  kustomize build prod | healthbridge-inject --image IMAGE -o patches > probes/patches.yaml

Exit codes:
  0  Done.
  1  --strict is not met, or --diff found a change.
  2  Nothing was printed on stdout, and no file was changed. A flag or an input is bad, a sidecar needs --image,
     a change in the --plan file cannot be applied, or -w would lose an edit that was made by hand.
`

func runFilter(ctx context.Context, args []string, p process) int {
	options := plan.DefaultOptions(version.String())
	settings, fs := settings{newFlags(), options.ValidateGiven}, newFlags()
	options.AddFlags(settings.FlagSet)
	planPath := settings.String("plan", "", "apply only the changes in this `FILE` from kubectl healthbridge plan, and change no other workload")
	strict := settings.Bool("strict", false, "exit 1 if an image may still need grpc_health_probe after the conversion, or if a sidecar's settings are out of date")
	fs.AddFlagSet(settings.FlagSet)
	rewriter := p.newRewriter(fs)
	fs.FuncP("output", "o", "the `FORMAT` to print: \"manifests\", or \"patches\", which are strategic-merge patches for Kustomize (default manifests)", rewriter.setFormat)
	if code, done := p.parse(fs, args, filterUsage); done {
		return code
	}
	inputs, err := rewriter.read(fs.Args(), settings)
	if err == nil {
		err = rewriter.input.validate(options)
	}
	if err != nil {
		return p.fail(exitUsage, err)
	}

	result := rewriter.newResult()
	result.ForStrict = *strict
	if settings.Changed("plan") {
		if result.PlanFile, err = readPlanFile(*planPath); err != nil {
			return p.fail(exitUsage, err)
		}
	}
	if result.Surroundings, err = filter.ReadSurroundings(inputs...); err != nil {
		return p.fail(exitUsage, err)
	}
	if err := rewriter.each(inputs, func(file manifest.File) error { return result.Add(file, options) }); err != nil {
		return p.fail(exitUsage, err)
	}
	result.NoteUnusedEntries()
	if *strict {
		if err := checkStrictInput(fs.Args(), inputs, rewriter.input, result); err != nil {
			return p.fail(exitUsage, err)
		}
	}
	code := rewriter.finish(ctx, result)
	if err := result.Strict(); *strict && err != nil && code != exitUsage {
		return p.fail(exitFailed, fmt.Errorf("--strict: %w", err))
	}
	return code
}

func readPlanFile(path string) (*filter.PlanFile, error) {
	text, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--plan: %w", err)
	}
	defer text.Close()
	file, err := cures.Read(text)
	if err != nil {
		return nil, fmt.Errorf("--plan %s: %w", path, err)
	}
	return filter.NewPlanFile(path, file), nil
}

// checkStrictInput adds the folders' other files and the probes' scripts to the result, and refuses an input that would pass for being empty.
func checkStrictInput(args []string, inputs []manifest.File, in *input, result *filter.Result) error {
	if err := files.Others(args, result.AddOther); err != nil {
		return err
	}
	result.CheckScripts(inputs)
	if result.Strict() == nil || in.pipeIsEmpty && len(in.paths) > 1 {
		return in.requireManifests()
	}
	return nil
}
