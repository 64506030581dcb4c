package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/mod/semver"
)

// release is what to publish, and where.
type release struct {
	registry      registry
	version       string // such as v1.2.3
	architectures []string
	key           string // for cosign; empty leaves the release unsigned
	source        string // the project's URL
	revision      string
	// created is the commit's time. Every file and label has it, so that a commit always gives the same digests.
	created time.Time
	stderr  io.Writer
}

func readRelease(ctx context.Context, getenv func(string) string, stderr io.Writer) (release, error) {
	r := release{
		version: getenv("VERSION"), architectures: strings.Fields(getenv("ARCHITECTURES")),
		key: getenv("COSIGN_KEY"), source: getenv("SOURCE_URL"), stderr: stderr,
	}
	var err error
	if r.registry, err = newRegistry(getenv("REGISTRY")); err != nil {
		return r, err
	}
	// Helm needs a semantic version, and a tag cannot hold the + of build metadata, which Canonical drops.
	if r.version == "" || semver.Canonical(r.version) != r.version {
		return r, fmt.Errorf("VERSION is %q; give one such as v1.2.3 or v1.2.3-rc.1", r.version)
	}
	if len(r.architectures) == 0 {
		return r, errors.New("ARCHITECTURES is empty; give amd64, arm64 or both")
	}

	if r.revision, err = r.git(ctx, "describe", "--always", "--abbrev=40", "--exclude=*", "--dirty"); err != nil {
		return r, err
	}
	if strings.HasSuffix(r.revision, "-dirty") {
		fmt.Fprintln(stderr, "publish: the checkout has uncommitted changes, so its commit will not give these digests again")
	}
	date, err := r.git(ctx, "show", "--no-patch", "--no-show-signature", "--format=%cI")
	if err != nil {
		return r, err
	}
	created, err := time.Parse(time.RFC3339, date)
	r.created = created.UTC()
	return r, err
}

func (r release) git(ctx context.Context, args ...string) (string, error) {
	out, err := r.output(ctx, nil, "git", args...)
	return strings.TrimSpace(string(out)), err
}

// output runs a program with some more variables. It explains its own failures on stderr, and may ask for a password.
func (r release) output(ctx context.Context, variables []string, program string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, program, args...) //nolint:gosec // the arguments are the user's own settings, and no shell reads them
	cmd.Env, cmd.Stdin, cmd.Stderr = append(os.Environ(), variables...), os.Stdin, r.stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", program, args[0], err)
	}
	return out, nil
}
