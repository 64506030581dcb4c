package config_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/healthbridge/healthbridge/internal/config"
)

func TestIsProbeCommand(t *testing.T) {
	for program, want := range map[string]bool{
		"grpc_health_probe": true, "/ko-app/grpc-health-probe": true, "./grpc_health_probe-linux-amd64": true,
		`C:\bin\grpc_health_probe-windows-amd64.exe`: true,
		"healthbridge": false, "grpc_health_probe.sh": false, "grpc_health_probe-wrapper": false, "/grpc_health_probe/run": false,
	} {
		if config.IsProbeCommand(program) != want {
			t.Errorf("%s: want %v", program, want)
		}
	}
}

func TestParseProbeFollowsGoFlagSyntax(t *testing.T) {
	got, err := config.ParseProbe(strings.Fields("--addr :1 -service=a -service b -tls=false -rpc-timeout 3s -gzip true -service=unread"))
	if want := []string{"--addr=:1", "--service=b", "--timeout=4s", "--gzip"}; err != nil || !slices.Equal(got.Args(), want) || len(got.Ignored) != 2 {
		t.Errorf("got %q, ignoring %q, %v; want %q", got.Args(), got.Ignored, err, want)
	}
}

// The bridge reads whatever target a probe's command line gives. Words are separated by NUL, as in a process.
func FuzzProbe(f *testing.F) {
	for _, seed := range []string{"-addr=:1", "-addr\x00unix:a\x00-tls\x00-tls-ca-cert=a", "-addr=:1\x00-rpc-header=a: b\x00--\x00x", "-\n", "---\x1b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		probe, err := config.ParseProbe(strings.Split(line, "\x00"))
		if expectOneLine(t, err); err != nil {
			return
		}
		// The bridge has limits on these that one check does not need.
		probe.Timeout, probe.Service = config.DefaultTarget().Timeout, strings.ToValidUTF8(probe.Service, "")
		again, err := parse(append(probe.Args(), "--check=name=a")...)
		if err != nil || !slices.Equal(again.Checks[0].Args(), probe.Args()) {
			t.Errorf("%q gave %q, and that gave %q, %v", line, probe.Args(), describe(again.Checks), err)
		}
	})
}
