//go:build interop

// Package interop_test runs the release build with programs that others wrote. Each is looked for on PATH, and
// a missing one fails its tests.
package interop_test

import (
	"os"
	"testing"

	"github.com/healthbridge/healthbridge/internal/testing/proc"
)

func TestMain(m *testing.M) { os.Exit(proc.Main(m, "healthbridge", "healthbridge-inject")) }
