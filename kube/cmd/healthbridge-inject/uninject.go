package main

import "context"

const uninjectUsage = `Give injected manifests their original probes back, and remove the sidecar.

Usage:
  healthbridge-inject uninject [flags] [FILE|FOLDER...]

` + inputHelp + `

Make sure first that the images still have grpc_health_probe. The changes from a plan file are undone too.

The injector stores the original probes in the manifest. If those are missing or damaged, uninject does not change that
workload, and prints a note.

Exit codes:
  0  Done.
  1  --diff found a change.
  2  Nothing was printed on stdout, and no file was changed. A flag or an input is bad, or -w would lose an edit that
     was made by hand.
`

func runUninject(ctx context.Context, args []string, p process) int {
	fs := newFlags()
	rewriter := p.newRewriter(fs)
	if code, done := p.parse(fs, args, uninjectUsage); done {
		return code
	}
	none := settings{newFlags(), func() error { return nil }}
	inputs, err := rewriter.read(fs.Args(), none)
	if err != nil {
		return p.fail(exitUsage, err)
	}
	result := rewriter.newResult()
	if err := rewriter.each(inputs, result.Uninject); err != nil {
		return p.fail(exitUsage, err)
	}
	return rewriter.finish(ctx, result)
}
