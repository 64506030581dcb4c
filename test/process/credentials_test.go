//go:build unix

package process_test

import (
	"bytes"
	"crypto/tls"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/healthbridge/healthbridge/bridge"
	"github.com/healthbridge/healthbridge/internal/testing/pki"
	"github.com/healthbridge/healthbridge/internal/testing/proc"
	"github.com/healthbridge/healthbridge/internal/testing/server"
	"github.com/healthbridge/healthbridge/internal/testing/wait"
)

// rotatingServer returns a server with mutual TLS, and a function that changes its configuration.
func rotatingServer(t *testing.T, first *tls.Config) (app *server.Server, rotate func(*tls.Config)) {
	t.Helper()
	var current atomic.Pointer[tls.Config]
	current.Store(first)
	config := &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return current.Load(), nil }}
	return server.Start(t, server.Options{TLS: config}), current.Store
}

func TestCertificatesRotate(t *testing.T) {
	t.Parallel()
	oldCA, newCA := pki.NewCA(t), pki.NewCA(t)
	app, rotate := rotatingServer(t, oldCA.Issue("127.0.0.1").ServerTLS(oldCA))
	client := oldCA.Issue("client")
	s := newSecret(t).write(files{"ca": oldCA.CertPEM, "crt": client.CertPEM, "key": client.KeyPEM})
	b := proc.StartBridge(t, quickly("--addr", app.Addr, "--tls",
		"--tls-ca-cert", s.path("ca"), "--tls-client-cert", s.path("crt"), "--tls-client-key", s.path("key"))...)
	b.Becomes("/healthz", 200)

	// Half written: a bundle that stops in its second certificate, and a new certificate beside the old key.
	next := newCA.Issue("client")
	s.write(files{"ca": append(bytes.Clone(newCA.CertPEM), oldCA.CertPEM[:100]...), "crt": next.CertPEM, "key": client.KeyPEM})
	b.AwaitPolls(5)
	s.write(files{"ca": nil})
	b.AwaitPolls(5)
	expectStates(t, b, bridge.Serving)
	expectOccurrences(t, b.Stderr.String(), "keeping the last good credential", 2) // the bundle and the pair, once each

	// The server moves on while the files are still broken. The bridge cannot follow, and that is not the app's fault.
	rotate(newCA.Issue("127.0.0.1").ServerTLS(newCA))
	app.Restart()
	wait.Until(t, "the cause names the file", func() bool {
		_, body := b.Get("/healthz")
		return strings.Contains(body, "unknown: no credentials: --tls-ca-cert")
	})
	b.Is("/livez?strict", 200)
	asWindowsSaves := func(text []byte) []byte {
		return append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
	}
	s.write(files{"ca": asWindowsSaves(newCA.CertPEM), "crt": asWindowsSaves(next.CertPEM), "key": asWindowsSaves(next.KeyPEM)})
	b.Becomes("/healthz", 200)
}

func TestATokenRotatesAndIsNeverShown(t *testing.T) {
	t.Parallel()
	const first, second = "first-Zq81xkPw7", "second-Lm44vbTy9"
	app := server.Start(t, server.Options{})
	app.OnCheck(server.RequireHeader("authorization", "Bearer "+first, "Bearer "+second))
	s := newSecret(t).write(files{"token": []byte(first + "\n")})
	b := proc.StartBridge(t, quickly("-v", "--addr", app.Addr, "--bearer-token-file", s.path("token"))...)
	b.Becomes("/healthz", 200)

	s.write(files{"token": []byte("\ufeffBearer " + second + "\r\n")})
	b.AwaitPolls(2)
	app.OnCheck(server.RequireHeader("authorization", "Bearer "+second))
	s.write(files{"token": nil})
	b.AwaitPolls(3)
	expectStates(t, b, bridge.Serving)

	app.OnCheck(server.RequireHeader("authorization")) // refuses it, and echoes it
	b.Becomes("/healthz", 503)                         // the file is empty, so the bridge could not have a newer token
	b.Is("/livez?strict", 200)
	b.Is("/healthz", 503, "unknown: no credentials: --bearer-token-file", "it is empty")
	s.write(files{"token": []byte(second)})
	b.Becomes("/healthz", 500)
	b.Is("/healthz", 500, "UNAUTHENTICATED")
	b.AwaitLog(`UNAUTHENTICATED: bad authorization [\"[redacted]\"]`)
	for _, path := range []string{"/healthz", "/status", "/metrics"} {
		_, body := b.Get(path)
		if shown := b.Stderr.String() + body; strings.Contains(shown, first[6:]) || strings.Contains(shown, second[7:]) {
			t.Errorf("a token is in the log or in %s:\n%s", path, shown)
		}
	}
}

func TestOneBrokenFileDoesNotStopAnotherFromRotating(t *testing.T) {
	t.Parallel()
	app := server.Start(t, server.Options{})
	s := newSecret(t).write(files{"a": []byte("old"), "b": []byte("old")})
	b := proc.StartBridge(t, quickly("--addr", app.Addr, "--rpc-header-file=a:"+s.path("a"), "--rpc-header-file=b:"+s.path("b"))...)
	b.Becomes("/healthz", 200)
	s.write(files{"b": []byte("new")})
	app.OnCheck(server.RequireHeader("b", "new"))
	b.AwaitPolls(3)
	b.Becomes("/healthz", 200)
}

func TestWaitForCredentials(t *testing.T) {
	t.Parallel()
	app := server.Start(t, server.Options{})
	app.OnCheck(server.RequireHeader("x-key", "abc"))
	s := newSecret(t)
	b := proc.StartBridge(t, quickly("--addr", app.Addr, "--rpc-header-file", "X-Key: "+s.path("key"), "--wait-for-credentials")...)
	b.AwaitPolls(2)
	b.Is("/healthz", 503, "unknown: no credentials: --rpc-header-file", s.path("key"))
	b.Is("/livez?strict", 200)
	s.write(files{"key": []byte(" abc\n")})
	b.Becomes("/healthz", 200)
}

func TestSPIFFE(t *testing.T) {
	t.Parallel()
	const appID, bridgeID = "spiffe://example.org/app", "spiffe://example.org/bridge"
	oldCA, newCA := pki.NewCA(t), pki.NewCA(t)
	app, rotate := rotatingServer(t, oldCA.Issue(appID).ServerTLS(oldCA))
	agent := server.StartWorkloadAPI(t)
	socket := "SPIFFE_ENDPOINT_SOCKET=" + agent.Addr
	probe := func(args ...string) *proc.Process {
		return proc.Run(t, append([]string{socket, "healthbridge", "probe", "-spiffe", "-addr", app.Addr}, args...)...)
	}

	b := proc.StartBridgeCommand(t, proc.Command(append([]string{socket, "healthbridge"}, quickly("--addr", app.Addr, "--spiffe",
		"--check", "name=pinned,spiffe-id="+appID, "--check", "name=any", "--check", "name=wrong,spiffe-id=spiffe://example.org/other")...)...))
	b.AwaitPolls(6)
	b.Is("/healthz/pinned", 503, "unknown: no credentials: --spiffe has no identity")
	b.Is("/livez?strict", 200)

	agent.Issue(oldCA.Issue(bridgeID), oldCA)
	b.Becomes("/healthz?exclude=wrong", 200)
	b.Becomes("/healthz/wrong", 500)
	b.Is("/healthz/wrong", 500, "rejected: ")
	b.AwaitLog(`unexpected ID \"` + appID)

	// The trust domain moves to a new CA: both are trusted, each side gets a new SVID, and the old CA goes.
	both := oldCA.Issue(appID).ServerTLS(oldCA)
	both.ClientCAs = oldCA.Pool.Clone()
	both.ClientCAs.AddCert(newCA.Leaf)
	rotate(both)
	b.AwaitPolls(9)
	svid := newCA.IssueUntil(time.Now().Add(time.Hour), bridgeID)
	agent.Issue(svid, oldCA, newCA)
	wait.Equal(t, "the expiry of the SVID in use", float64(svid.Leaf.NotAfter.Unix()), func() float64 {
		return b.Metric(`healthbridge_certificate_expiry_timestamp_seconds{certificate="client",check="pinned"}`)
	})
	rotate(newCA.Issue(appID).ServerTLS(newCA))
	b.AwaitPolls(15)
	expectStates(t, b, bridge.Unknown, bridge.Serving)
	if got := agent.Streams(); got != 1 {
		t.Errorf("the bridge opened %d streams to the agent, want one", got)
	}

	probe("-spiffe-id", appID, "-connect-timeout=20s", "-rpc-timeout=20s").Expect(0, "status: SERVING")
	probe("-spiffe-id", bridgeID, "-connect-timeout=4s", "-rpc-timeout=20s").Expect(2, "unexpected ID")

	// An SVID expires, and the agent has no newer one. A connection that is open lives on, but no new one is made.
	brief := newCA.IssueUntil(time.Now().Add(2*time.Second), bridgeID)
	agent.Issue(brief, newCA)
	time.Sleep(time.Until(brief.Leaf.NotAfter) + time.Second)
	b.Is("/livez/pinned?strict", 200)
	wait.Until(t, "a bridge with only that SVID says so", func() bool { return strings.Contains(probe().Stderr.String(), "the last one expired") })
	probe().Expect(20)
}

func TestTheSPIFFEAgentsMessageIsShownEverywhereButOnThePort(t *testing.T) {
	t.Parallel()
	const message = "no entry selects this workload"
	refuse := grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error { return status.Error(codes.PermissionDenied, message) })
	agent := server.Start(t, server.Options{Addr: "unix://" + server.SocketPath(t), GRPC: []grpc.ServerOption{refuse}})
	command := func(words ...string) []string {
		return slices.Concat([]string{"SPIFFE_ENDPOINT_SOCKET=" + agent.Addr, "healthbridge"}, words, []string{"--spiffe", "--addr", server.Start(t, server.Options{}).Addr})
	}
	b := proc.StartBridgeCommand(t, proc.Command(command(quickly()...)...))
	b.AwaitLog(message)
	wait.Until(t, "/status gives the agent's code", func() bool {
		_, body := b.Get("/status")
		expectOccurrences(t, body, message, 0)
		return strings.Contains(body, "PermissionDenied")
	})
	probe := proc.Start(t, proc.Command(command("probe", "--rpc-timeout=3s")...))
	proc.Run(t, command("doctor", "--listen=127.0.0.1:0")...).Expect(1, message)
	probe.Expect(20, message)
}
