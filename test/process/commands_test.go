//go:build unix

package process_test

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/healthbridge/healthbridge/bridge"
	"github.com/healthbridge/healthbridge/internal/testproc"
	"github.com/healthbridge/healthbridge/internal/testserver"
)

func TestProbe(t *testing.T) {
	t.Parallel()
	app, hung, closed := testserver.Start(t, testserver.Options{}), testserver.Start(t, testserver.Options{}), testserver.FreeAddr(t)
	app.Set("down", testserver.NotServing)
	hung.OnCheck(testserver.Hang)
	for _, test := range []struct {
		args string
		code int
		says string
	}{
		{"-addr=" + app.Addr + " -service=down -service=", 0, "status: SERVING\n"},
		{"", 1, "-addr is required"}, // HEALTHBRIDGE_ADDR is not read
		{"-addr=" + app.Addr + " -tls -tls-ca-cert=/no/ca", 1, `"/no/ca": no such file`},
		{"-h", 1, "Exit codes"},
		{"-addr=" + closed + " -connect-timeout=300ms", 2, "connection refused"},
		{"-addr=" + app.Addr + " -tls -connect-timeout=1s", 2, "does not speak TLS"},
		{"-addr=" + app.Addr + " -service=typo", 3, `knows no service "typo"`},
		{"-addr=" + hung.Addr + " -rpc-timeout=100ms", 3, "no reply by the deadline"},
		{"-addr=" + app.Addr + " -service=down", 4, "NOT_SERVING"},
		{"-addr=" + app.Addr + " -spiffe", 20, "SPIFFE_ENDPOINT_SOCKET"},
	} {
		words := strings.Fields("HEALTHBRIDGE_ADDR=" + app.Addr + " healthbridge probe -connect-timeout=20s -rpc-timeout=20s " + test.args)
		if out := testproc.Run(t, words...).Expect(test.code, test.says).Stdout.String(); out != "" {
			t.Errorf("%s wrote %q to stdout", test.args, out)
		}
	}
}

func TestProbeRunsUnderTheOriginalsNamesAndKeepsTrying(t *testing.T) {
	t.Parallel()
	program, err := exec.LookPath("healthbridge")
	must(t, err)
	for _, name := range []string{"grpc_health_probe", "grpc-health-probe"} {
		link, addr := filepath.Join(t.TempDir(), name), testserver.FreeAddr(t)
		must(t, os.Symlink(program, link))
		p := testproc.Start(t, testproc.Command(link, "-v", "-addr", addr, "-connect-timeout=1m", "-rpc-timeout=1m"))
		p.AwaitLog("not connected")
		testserver.Start(t, testserver.Options{Addr: addr})
		p.Expect(0, "status: SERVING")
	}
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	app := testserver.Start(t, testserver.Options{})
	app.Set("it's mine", testserver.Serving)
	well := testproc.Run(t, "healthbridge", "doctor", "-addr", app.Addr, "--service", "it's mine", "--rpc-header", "x-key: 0123456789").
		Expect(0, "\n  healthbridge --addr="+app.Addr+` '--service=it'\''s mine' '--rpc-header=x-key: [redacted]'`+"\n").Stdout.String()
	if steps := regexp.MustCompile(`(?m)^  ok .* \d+\.\d ms `).FindAllString(well, -1); len(steps) != 8 || strings.Contains(well, "\x1b") {
		t.Errorf("want 8 timed steps, and no colour in a pipe:\n%s", well)
	}
	testproc.Run(t, "healthbridge", "doctor", "--addr", app.Addr, "--tls").Expect(1, "FAIL  TLS", "\n  --tls=false\n")
	testproc.Run(t, "healthbridge", "doctor", "--addr", app.Addr, "--check=name=a", "--check=name=b,tls").Expect(1, "in its --check", "\n  tls=false\n")
}

func TestStatus(t *testing.T) {
	t.Parallel()
	app, b := healthy(t)
	testproc.Run(t, "HEALTHBRIDGE_LISTEN="+b.Addr, "healthbridge", "status").Expect(0, "healthy (healthbridge ", "CHECK", "default", app.Addr, "serving")

	app.OnCheck(testserver.Fail(codes.Internal, "\x1b[2Jbroken"))
	b.Becomes("/healthz", 500)
	table := testproc.Run(t, "healthbridge", "status", "http://"+b.Addr+"/healthz").Expect(1, "not healthy", "CHANGED").Stdout.String()
	expectOccurrences(t, table, `INTERNAL: \x1b[2Jbroken`, 2)

	var status bridge.Status
	must(t, json.Unmarshal([]byte(testproc.Run(t, "healthbridge", "status", "--json", b.Addr).Expect(1).Stdout.String()), &status))
	if status.Checks[0].State != bridge.Rejected {
		t.Errorf("--json gave %+v", status)
	}

	testproc.Run(t, "healthbridge", "status", testserver.FreeAddr(t)).Expect(1, "connection refused", "--listen")
	anythingGoes := testserver.HTTP1(t, nil, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`{"healthy": true}`)) }))
	testproc.Run(t, "healthbridge", "status", anythingGoes).Expect(1, "is not a bridge's status")
}
