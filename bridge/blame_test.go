package bridge_test

import (
	"crypto/tls"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/healthbridge/healthbridge/bridge"
	"github.com/healthbridge/healthbridge/internal/config"
	"github.com/healthbridge/healthbridge/internal/sidecar/target"
	"github.com/healthbridge/healthbridge/internal/testing/pki"
	"github.com/healthbridge/healthbridge/internal/testing/server"
)

// A file goes missing, and then the handshakes fail. The old connection is kept only if that file can be the reason.
func TestTheBridgesOwnFaultNeverHidesTheServers(t *testing.T) {
	type change func(t *testing.T, ca *pki.CA) *tls.Config
	var (
		expired change = func(_ *testing.T, ca *pki.CA) *tls.Config {
			return ca.IssueUntil(time.Now().Add(-time.Second), "localhost").ServerTLS(ca)
		}
		misnamed  change = func(_ *testing.T, ca *pki.CA) *tls.Config { return ca.Issue("other").ServerTLS(ca) }
		untrusted change = func(t *testing.T, ca *pki.CA) *tls.Config { return pki.NewCA(t).Issue("localhost").ServerTLS(ca) }
		refusing  change = func(t *testing.T, ca *pki.CA) *tls.Config { return ca.Issue("localhost").ServerTLS(pki.NewCA(t)) }
		unchanged change = func(_ *testing.T, ca *pki.CA) *tls.Config { return ca.Issue("localhost").ServerTLS(ca) }
	)
	for name, test := range map[string]struct {
		noCA, noKey, clientExpires bool
		server                     change
		want                       int
	}{
		"no CA, expired":               {noCA: true, server: expired, want: 500},
		"no CA, misnamed":              {noCA: true, server: misnamed, want: 500},
		"no CA, refusing":              {noCA: true, server: refusing, want: 500},
		"no CA, untrusted":             {noCA: true, server: untrusted, want: 200},
		"no key, untrusted":            {noKey: true, server: untrusted, want: 500},
		"no key, expired":              {noKey: true, server: expired, want: 500},
		"no key, refusing":             {noKey: true, server: refusing, want: 200},
		"neither, expired":             {noCA: true, noKey: true, server: expired, want: 500},
		"neither, refusing":            {noCA: true, noKey: true, server: refusing, want: 200},
		"an expired client, untrusted": {noKey: true, clientExpires: true, server: untrusted, want: 500},
		"an expired client alone":      {noKey: true, clientExpires: true, server: unchanged, want: 200},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				t.Cleanup(func() { time.Sleep(time.Minute) })
				ca := pki.NewCA(t)
				client := ca.Issue("client")
				if test.clientExpires {
					client = ca.IssueUntil(time.Now().Add(5*time.Second), "client")
				}
				var shown atomic.Pointer[tls.Config]
				shown.Store(unchanged(t, ca))
				app := server.Start(t, server.Options{InMemory: true, TLS: &tls.Config{
					GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return shown.Load(), nil },
				}})
				files := config.TLS{Enabled: true, CACert: ca.CertFile, ClientCert: client.CertFile, ClientKey: client.KeyFile}
				b := run(t, bridge.Check{Target: bridge.Target{Dialer: app.Dial, TLS: target.NewBuilder(os.Getenv, zap.NewNop()).TLS(files)}})
				pass(moment)

				for path, missing := range map[string]bool{files.CACert: test.noCA, files.ClientKey: test.noKey} {
					if missing && os.Remove(path) != nil {
						t.Fatal("cannot remove ", path)
					}
				}
				pass(2 * bridge.DefaultMaxConnectionAge)
				b.expectOnly(bridge.Serving)
				shown.Store(test.server(t, ca))
				pass(bridge.DefaultMaxConnectionAge)
				b.expect("/readyz", test.want)
			})
		})
	}
}
