package httpserver

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"github.com/healthbridge/healthbridge/internal/testing/wait"
)

// http2Client speaks only HTTP/2, over TLS if it has a configuration.
func http2Client(t *testing.T, config *tls.Config) *http.Client {
	var protocols http.Protocols
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	client := &http.Client{Transport: &http.Transport{Protocols: &protocols, TLSClientConfig: config}, Timeout: 30 * time.Second}
	t.Cleanup(client.CloseIdleConnections)
	return client
}

func expectHTTP2(t *testing.T, client *http.Client, url string, headers, want int) {
	request, _ := http.NewRequest(http.MethodGet, url, nil)
	for i := range headers {
		request.Header.Set(fmt.Sprint("x", i), "\t")
	}
	reply, err := client.Do(request)
	if err != nil {
		t.Error(err)
		return
	}
	if _ = reply.Body.Close(); reply.StatusCode != want || reply.ProtoMajor != 2 {
		t.Errorf("%s with %d headers = %s %d, want HTTP/2 %d", url, headers, reply.Proto, reply.StatusCode, want)
	}
}

func TestOnePortSpeaksBothVersions(t *testing.T) {
	plain := serve(t, Options{HTTP2: true}, viaBoth(sayOK))
	secure, config := serveTLS(t, Options{HTTP2: true})
	expectCode(t, plain.send(""), start+"\r\n", 200)
	expectCode(t, tls.Client(secure.send(""), config), start+"\r\n", 200)
	for _, url := range []string{"http://" + plain.Addr().String(), "https://" + secure.Addr().String()} {
		client := http2Client(t, config)
		for range 2 * maxHeaderLines { // frames hold newlines, which must not count as header lines
			expectHTTP2(t, client, url+"/0123456789", 10, 200)
		}
		expectHTTP2(t, client, url, maxHeaderLines-5, 200)
		expectHTTP2(t, client, url, maxHeaderLines+1, 431)
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() { expectHTTP2(t, client, url, 0, 200) })
		}
		callers.Wait()
	}
}

// framer begins an HTTP/2 connection, whose preface comes in two parts.
func (s running) framer() (*http2.Framer, net.Conn) {
	conn := s.send(http2Preface[:9])
	time.Sleep(time.Millisecond)
	_, _ = io.WriteString(conn, http2Preface[9:])
	framer := http2.NewFramer(conn, conn)
	_ = framer.WriteSettings()
	return framer, conn
}

func get(framer *http2.Framer, id uint32) {
	const getHTTPRoot = "\x82\x86\x84" // from HPACK's static table
	_ = framer.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: []byte(getHTTPRoot), EndHeaders: true, EndStream: true})
}

// awaitFrame reads up to a frame of this kind, with these flags.
func awaitFrame(t *testing.T, framer *http2.Framer, kind http2.FrameType, flags http2.Flags) {
	t.Helper()
	for {
		frame, err := framer.ReadFrame()
		if err != nil {
			t.Fatalf("there is no %v: %v", kind, err)
		}
		if header := frame.Header(); header.Type == kind && header.Flags.Has(flags) {
			return
		}
	}
}

func (s running) weight() int {
	s.listener.table.mu.Lock()
	defer s.listener.table.mu.Unlock()
	return s.listener.table.used
}

func TestANewCallerMayAskSeveralThingsAtOnceAndIsWeighedForThem(t *testing.T) {
	release := make(chan struct{})
	s := serve(t, Options{HTTP2: true}, viaNetHTTP(func(http.ResponseWriter, *http.Request) { <-release }))
	framer, conn := s.framer()
	for i := range uint32(maxStreams) {
		get(framer, 2*i+1)
	}
	wait.Equal(t, "the weight", plainWeight+(maxStreams-1)*smallRequestWeight, s.weight)
	close(release)
	for range maxStreams {
		awaitFrame(t, framer, http2.FrameHeaders, http2.FlagHeadersEndStream)
	}
	wait.Equal(t, "the weight at rest", plainWeight, s.weight)

	const frameOf16KiB = "\x00\x40\x00\xf0\x00\x00\x00\x00\x00"
	_, _ = io.WriteString(conn, frameOf16KiB)
	wait.Equal(t, "the weight once a large frame is announced", largeWeight, s.weight)
}

func TestHTTP2CallersAreToldTheLimitsAndProtectedUntilTheyAsk(t *testing.T) {
	s := serve(t, Options{HTTP2: true}, viaBoth(sayOK))
	framer, _ := s.framer()
	frame, err := framer.ReadFrame()
	if err != nil {
		t.Fatal(err)
	}
	for id, want := range map[http2.SettingID]uint32{
		http2.SettingMaxConcurrentStreams: maxStreams, http2.SettingMaxFrameSize: 16 << 10, http2.SettingInitialWindowSize: 4 << 10,
	} {
		if got, _ := frame.(*http2.SettingsFrame).Value(id); got != want {
			t.Errorf("%v = %d, want %d", id, got, want)
		}
	}
	if s.listener.table.all()[0].protectedUntil.Load() == nil {
		t.Error("the connection is not protected")
	}
}

func TestAnHTTP2ConnectionThatEndsDuringARequestIsFreed(t *testing.T) {
	var asked, freed atomic.Bool
	s := serve(t, Options{HTTP2: true}, viaNetHTTP(func(_ http.ResponseWriter, r *http.Request) {
		runtime.AddCleanup(connOf(r.Context()), freed.Store, true)
		asked.Store(true)
		<-r.Context().Done()
	}))
	framer, conn := s.framer()
	get(framer, 1)
	wait.Until(t, "the request is in the handler", asked.Load)
	_ = conn.Close()
	wait.Until(t, "the connection is freed", func() bool {
		runtime.GC()
		return freed.Load()
	})
}

func TestIdleConnectionsAreClosed(t *testing.T) {
	s := serve(t, Options{HTTP2: true}, viaBoth(sayOK), func(l *listener) { l.idleTimeout = 50 * time.Millisecond })
	expectClosed(t, s.idle())
	_, conn := s.framer()
	expectClosed(t, conn)
}

func TestAnHTTP2RequestRestartsTheIdleTimeout(t *testing.T) {
	const timeout = 500 * time.Millisecond
	var conns sync.Map
	s := serve(t, Options{HTTP2: true}, viaNetHTTP(func(_ http.ResponseWriter, r *http.Request) { conns.Store(connOf(r.Context()), true) }),
		func(l *listener) { l.idleTimeout = timeout })
	client := http2Client(t, nil)
	// A pause of the whole machine can rightly end a connection, so this waits for one that outlives the timeout.
	wait.Until(t, "a connection in use outlives the timeout", func() (found bool) {
		if reply, err := client.Get("http://" + s.Addr().String()); err == nil {
			_ = reply.Body.Close()
		}
		for key := range conns.Range {
			c := key.(*conn)
			found = found || c.ctx.Err() == nil && time.Since(c.accepted) > 2*timeout
		}
		return found
	})
}
