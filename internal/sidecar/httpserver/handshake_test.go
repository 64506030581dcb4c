package httpserver

import (
	"crypto/tls"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/healthbridge/healthbridge/internal/testing/load"
	"github.com/healthbridge/healthbridge/internal/testing/pki"
)

// serveTLS returns a server, and the configuration of a client that trusts it.
func serveTLS(t *testing.T, options Options) (running, *tls.Config) {
	ca := pki.NewCA(t)
	options.TLS = ca.Issue("127.0.0.1").ServerTLS(nil)
	return serve(t, options, viaBoth(sayOK)), &tls.Config{RootCAs: ca.Pool, ServerName: "127.0.0.1"}
}

func TestAnHTTPSPortNeverAnswersInPlaintext(t *testing.T) {
	s, client := serveTLS(t, Options{})
	if said := s.exchange(closing); !strings.HasPrefix(said, "HTTP/1.0 400 ") || strings.Count(said, "HTTPS server") != 1 {
		t.Errorf("it said %q", said)
	}
	expectCode(t, tls.Client(s.send(""), client), closing, 200)
}

func TestStalledHandshakesAreWaitedForAndThenEvicted(t *testing.T) {
	s, client := serveTLS(t, Options{})
	hello, began := string(load.ClientHello()), time.Now()
	for range maxConnections * plainWeight / largeWeight {
		if _, err := s.send(hello).Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
	}
	oldest := s.listener.table.all()[0]
	expectCode(t, tls.Client(s.send(""), client), closing, 200)
	if took := time.Since(began); took < maxHandshakeTime || oldest.ctx.Err() == nil {
		t.Errorf("the new caller was answered after %v, and the oldest connection's end is %v", took, oldest.ctx.Err())
	}
}

func TestWhenANewCallerWaits(t *testing.T) {
	now := time.Now()
	handshake := func(age time.Duration) *conn {
		c := &conn{accepted: now.Add(-age)}
		c.protectedUntil.Store(new(now.Add(time.Hour)))
		return c
	}
	plain, secure := &listener{}, &listener{tls: &tls.Config{}}
	for _, step := range []struct {
		why      string
		listener *listener
		victim   *conn
		want     bool
	}{
		{"in plaintext", plain, handshake(0), false},
		{"for a caller that has had its answer", secure, &conn{accepted: now}, false},
		{"for a recent handshake", secure, handshake(0), true},
		{"for a stalled handshake", secure, handshake(maxHandshakeTime), false},
		{"for a recent handshake, just after one has stalled", secure, handshake(0), false},
	} {
		if got := step.listener.waitsFor(step.victim, now); got != step.want {
			t.Errorf("%s: waits = %t", step.why, got)
		}
	}
	if !secure.waitsFor(handshake(-noWaitPeriod), now.Add(noWaitPeriod)) {
		t.Error("it never waits again")
	}
}

func TestAHandshakesSizeIsLimited(t *testing.T) {
	s, client := serveTLS(t, Options{})
	for size, want := range map[int]bool{maxRecordBytes / 2: true, maxRecordBytes: false} {
		client.NextProtos = append(slices.Repeat([]string{strings.Repeat("x", 255)}, size/256), "http/1.1")
		if err := tls.Client(s.send(""), client).Handshake(); (err == nil) != want {
			t.Errorf("with a hello of over %d bytes: %v", size, err)
		}
	}
}

func TestALongLivedHTTPSConnectionIsNotLimitedByItsPast(t *testing.T) {
	s, client := serveTLS(t, Options{})
	conn := tls.Client(s.send(""), client)
	for range 20 {
		expectCode(t, conn, start+"X: "+strings.Repeat("x", 15<<10)+"\r\n\r\n", 200)
	}
	expectCode(t, conn, start+strings.Repeat("a:\n", maxHeaderLines)+"\r\n", 431)
}

func TestWithoutHTTP2TheFirstSuchCallerIsLogged(t *testing.T) {
	core, logs := observer.New(zap.WarnLevel)
	expectLines := func(want int) {
		t.Helper()
		if got := logs.FilterMessageSnippet("--listen-http2").Len(); got != want || logs.Len() != want {
			t.Fatalf("the log is %v, want %d lines", logs.All(), want)
		}
	}
	plain := serve(t, Options{Log: zap.New(core)}, viaBoth(sayOK))
	plain.exchange(closing)
	expectLines(0)
	plain.exchange(http2Preface)
	plain.exchange(http2Preface)
	expectLines(1)

	secure, client := serveTLS(t, Options{Log: zap.New(core)})
	client.NextProtos = []string{"h2", "http/1.1"}
	expectCode(t, tls.Client(secure.send(""), client), closing, 200)
	expectLines(1)
	client.NextProtos = []string{"h2"}
	for range 2 {
		if tls.Client(secure.send(""), client).Handshake() == nil {
			t.Error("h2 was agreed")
		}
	}
	expectLines(2)
}
