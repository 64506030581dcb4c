//go:build interop

package interop_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/healthbridge/healthbridge/internal/testpki"
	"github.com/healthbridge/healthbridge/internal/testproc"
	"github.com/healthbridge/healthbridge/internal/testserver"
)

func TestPromtoolAcceptsTheMetricsAndTheAlerts(t *testing.T) {
	t.Parallel()
	ca := testpki.NewCA(t)
	app := testserver.Start(t, testserver.Options{TLS: ca.Issue("127.0.0.1").ServerTLS(nil)})
	b := testproc.StartBridge(t, "--addr", app.Addr, "--tls", "--tls-ca-cert", ca.CertFile, "--service=", `--service=odd "name" \`)
	b.Becomes("/healthz/default", 200)
	_, metrics := b.Get("/metrics")

	check := testproc.Command("promtool", "check", "metrics")
	check.Stdin = strings.NewReader(metrics)
	testproc.Start(t, check).Expect(0)
	testproc.Run(t, "promtool", "test", "rules", testproc.Root+"/deploy/prometheus/alerts_test.yaml").Expect(0, "SUCCESS")

	// The rules' tests make up their series, so they would not notice a name that the bridge does not export.
	rules, err := os.ReadFile(testproc.Root + "/deploy/prometheus/alerts.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range regexp.MustCompile(`healthbridge_\w+`).FindAllString(string(rules), -1) {
		if !strings.Contains(metrics, "\n"+name+"{") {
			t.Errorf("an alert uses %s, which is not exported", name)
		}
	}
}
