//go:build bench && linux

package bench_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/healthbridge/healthbridge/internal/testing/load"
	"github.com/healthbridge/healthbridge/internal/testing/pki"
	"github.com/healthbridge/healthbridge/internal/testing/proc"
	"github.com/healthbridge/healthbridge/internal/testing/server"
)

// Each plaintext load runs for 1.5 s against a new bridge, without and then with --listen-http2. The figure is the
// highest RssAnon, sampled every 20 ms. Probes are sent throughout, and none may fail. `make soak` adds HTTPS.
func BenchmarkMemoryUnderLoad(b *testing.B) {
	for _, port := range []load.Port{{}, {HTTP2: true}} {
		peak, slowest := 0, time.Duration(0)
		for _, l := range load.For(port) {
			r := l.Measure(b, port, 1500*time.Millisecond)
			if fmt.Printf("    %-42s %v\n", l.Name, r); len(r.Failures) > 0 {
				b.Error(r.Failures[0])
			}
			peak, slowest = max(peak, r.PeakRssAnon), max(slowest, r.Slowest)
		}
		judge("peak RssAnon, "+port.Protocols(), float64(peak)/mib, "MiB", 16)
		judge("slowest probe, "+port.Protocols(), micros(slowest)/1000, "ms", 1000)
	}
}

// A fleet of gRPC checkers asks 80 times, which fills each connection's table of headers. The figures are the highest
// RssAnon with 150 checkers on the default settings, and what each of 300 more adds to it.
func BenchmarkMemoryPerConnection(b *testing.B) {
	app, ca := startApp(b), pki.NewCA(b)
	cert := ca.Issue("127.0.0.1")
	peak := func(checkers int, secure *tls.Config, flags ...string) (bytes float64) {
		bridge := proc.StartBridge(b, append(flags, "--addr", app.addr, "--listen-http2")...)
		defer bridge.Kill()
		bridge.AwaitLog(`"state":"serving"`)
		fleet := load.NewFleet(b, bridge.Addr, checkers, secure)
		for range 80 {
			must(b, errors.Join(fleet.Check()...))
			bytes = max(bytes, float64(bridge.RssAnon()))
		}
		return bytes
	}
	plain := peak(150, nil)
	show("RssAnon with 150 gRPC checkers", plain/mib, "MiB")
	show("a further checker", (peak(450, nil, "--max-connections=600")-plain)/300/1024, "KiB")
	secure, flags := &tls.Config{RootCAs: ca.Pool}, []string{"--listen-tls-cert", cert.CertFile, "--listen-tls-key", cert.KeyFile, "--max-connections=4000"}
	show("a further checker over TLS", (peak(350, secure, flags...)-peak(50, secure, flags...))/300/1024, "KiB")
}

// This is the bridge's CPU for a probe on each path through the port. Probes come back to back from Go's own clients,
// each on a new connection, so HTTPS includes a full handshake with X25519MLKEM768. The figure is the median of 11
// rounds of 40.
func BenchmarkCPUPerPath(b *testing.B) {
	app, ecdsa := startApp(b), pki.NewCA(b).Issue("127.0.0.1")
	rsaCert, rsaKey := writeRSACert(b)
	for _, c := range []struct{ name, cert, key string }{
		{name: "plaintext"}, {"TLS with ECDSA P-256", ecdsa.CertFile, ecdsa.KeyFile}, {"TLS with RSA 2048", rsaCert, rsaKey},
	} {
		flags := []string{"--addr", app.addr, "--interval=1h", "--listen-http2"}
		if c.cert != "" {
			flags = append(flags, "--listen-tls-cert", c.cert, "--listen-tls-key", c.key)
		}
		bridge := proc.StartBridge(b, flags...)
		bridge.AwaitLog(`"state":"serving"`)
		for _, probe := range load.Probes(load.Port{Number: server.Port(bridge.Addr), HTTPS: c.cert != "", HTTP2: true}) {
			const rounds, n = 11, 40
			var samples []float64
			for range rounds {
				before := bridge.CPU()
				for range n {
					must(b, probe.Ask())
				}
				samples = append(samples, micros(bridge.CPU()-before)/n)
			}
			show(c.name+", "+probe.Name, median(samples), "us")
		}
	}
}

func writeRSACert(b *testing.B) (certFile, keyFile string) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(b, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(b, err)
	writePEM := func(kind string, der []byte) string {
		return write(b, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return writePEM("CERTIFICATE", cert), writePEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key))
}
