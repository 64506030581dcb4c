//go:build interop

package interop_test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/healthbridge/healthbridge/internal/testing/pki"
	"github.com/healthbridge/healthbridge/internal/testing/proc"
	"github.com/healthbridge/healthbridge/internal/testing/server"
	"github.com/healthbridge/healthbridge/internal/testing/wait"
)

// startCaddy proxies to an h2c app, which it checks at the bridge's port. It returns the code of a call through it.
func startCaddy(t *testing.T, app *server.Server, bridge *proc.Bridge) (call func() codes.Code) {
	addr, dir := server.FreeAddr(t), t.TempDir()
	config := fmt.Sprintf(`{
		admin off
		auto_https off
		servers {
			protocols h1 h2c
		}
	}
	:%s {
		bind 127.0.0.1
		reverse_proxy h2c://%s {
			health_uri /readyz
			health_port %s
			health_interval 100ms
		}
	}`, server.Port(addr), app.Addr, server.Port(bridge.Addr))
	path := filepath.Join(dir, "Caddyfile")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	proc.Start(t, proc.Command("XDG_CONFIG_HOME="+dir, "XDG_DATA_HOME="+dir, "caddy", "run", "--config", path)).AwaitPort(addr)

	conn, err := grpc.NewClient("passthrough:///"+addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	// The app answers List whatever its status, so only Caddy can make the call fail.
	return func() codes.Code {
		_, err := healthpb.NewHealthClient(conn).List(t.Context(), &healthpb.HealthListRequest{})
		return status.Code(err)
	}
}

func TestCaddyFollowsAnH2CBackend(t *testing.T) {
	app, drainFile := server.Start(t, server.Options{}), filepath.Join(t.TempDir(), "drain")
	bridge := proc.StartBridge(t, "--addr", app.Addr, "--interval=100ms", "--listen-http2", "--drain=1h", "--drain-file", drainFile)
	call := startCaddy(t, app, bridge)
	wait.Equal(t, "a call", codes.OK, call)

	app.Set("", server.NotServing)
	wait.Equal(t, "a call to an app that is NOT_SERVING", codes.Unavailable, call)
	app.Set("", server.Serving)
	wait.Equal(t, "a call after it has recovered", codes.OK, call)

	if err := os.WriteFile(drainFile, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	wait.Equal(t, "a call while the drain file exists", codes.Unavailable, call)
	if err := os.Remove(drainFile); err != nil {
		t.Fatal(err)
	}
	wait.Equal(t, "a call after it is removed", codes.OK, call)

	bridge.Signal(syscall.SIGTERM)
	wait.Equal(t, "a call during the drain", codes.Unavailable, call)
	bridge.Is("/healthz", 200)
}

func TestCaddyWithoutTheFlagIsExplainedInTheLog(t *testing.T) {
	app := server.Start(t, server.Options{})
	bridge := proc.StartBridge(t, "--addr", app.Addr)
	bridge.Becomes("/readyz", 200)
	wait.Equal(t, "a call", codes.Unavailable, startCaddy(t, app, bridge))
	bridge.AwaitLog("add --listen-http2")
}

func TestGRPCHealthProbeChecksTheBridgesOwnPort(t *testing.T) {
	ca := pki.NewCA(t)
	cert := ca.Issue("127.0.0.1")
	for name, flags := range map[string]struct{ bridge, probe []string }{
		"plaintext": {},
		"gzip":      {probe: []string{"-gzip"}},
		"mutual TLS": {
			[]string{"--listen-tls-cert", cert.CertFile, "--listen-tls-key", cert.KeyFile, "--listen-tls-client-ca", ca.CertFile},
			[]string{"-tls", "-tls-ca-cert", ca.CertFile, "-tls-client-cert", cert.CertFile, "-tls-client-key", cert.KeyFile},
		},
	} {
		t.Run(name, func(t *testing.T) {
			app := server.Start(t, server.Options{})
			app.Set("shop.Cart", server.Serving)
			bridge := proc.StartBridge(t, append(flags.bridge, "--addr", app.Addr, "--interval=100ms", "--listen-http2",
				"--check=name=whole", "--check=name=cart,service=shop.Cart")...)
			probe := func(service string) *proc.Process {
				return proc.Run(t, append([]string{"grpc-health-probe", "-addr", bridge.Addr, "-service", service,
					"-connect-timeout=20s", "-rpc-timeout=20s"}, flags.probe...)...)
			}
			wait.Equal(t, "the exit code", 0, func() int { return probe("").Code() })
			app.Set("shop.Cart", server.NotServing)
			wait.Equal(t, "the exit code", 4, func() int { return probe("").Code() })
			probe("cart").Expect(4, "NOT_SERVING")
			probe("shop.Cart").Expect(4, "NOT_SERVING")
			probe("whole").Expect(0, "status: SERVING")
			probe("other").Expect(3, "NotFound")
		})
	}
}

func TestNodeSendsSeveralRequestsOnANewConnection(t *testing.T) {
	bridge := proc.StartBridge(t, "--addr", server.Start(t, server.Options{}).Addr, "--listen-http2")
	bridge.Becomes("/readyz", 200)
	for range 5 { // whether they leave before the bridge's settings arrive is a race
		proc.Run(t, "node", "node/burst.js", "http://"+bridge.Addr).Expect(0, "/healthz 200\n/readyz 200\n/livez 200\n")
	}
}
