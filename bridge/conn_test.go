package bridge_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/healthbridge/healthbridge/bridge"
	"github.com/healthbridge/healthbridge/internal/testing/pki"
	"github.com/healthbridge/healthbridge/internal/testing/server"
	"github.com/healthbridge/healthbridge/internal/testing/wait"
)

func TestNothingListens(t *testing.T) {
	addr := server.FreeAddr(t)
	b := run(t, bridge.Check{Target: at(t, addr), Interval: quick})
	b.awaitHealth(502)
	expectContains(t, b.body("/healthz"), "connection refused", addr)
	server.Start(t, server.Options{Addr: addr})
	b.awaitHealth(200)
}

// No poll is due for an hour, so only the event can explain the change. GracefulStop returns only once the bridge
// has let go of its Watch.
func TestAStopShowsAtOnceAndIsNotHeldUp(t *testing.T) {
	for name, stop := range map[string]func(*server.Server){"killed": (*server.Server).Kill, "graceful": (*server.Server).GracefulStop} {
		for watches, watch := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, watch %v", name, watch), func(t *testing.T) {
				app := server.Start(t, server.Options{})
				b := run(t, bridge.Check{Target: at(t, app.Addr), Interval: never, Watch: watch})
				b.awaitHealth(200)
				wait.Equal(t, "Watch streams", int64(watches), app.Watches.Load)
				stop(app)
				b.awaitHealth(502)
			})
		}
	}
}

func TestAGracefulStopLetsARunningCheckFinish(t *testing.T) {
	app := server.Start(t, server.Options{})
	app.OnCheck(server.Delay(300 * time.Millisecond))
	b := run(t, bridge.Check{Target: at(t, app.Addr), Interval: never})
	wait.Equal(t, "Checks", 1, app.Checks.Load)
	app.GracefulStop()
	b.awaitHealth(502)
	if history := b.first().History; history[0].State != bridge.Serving {
		t.Errorf("the history is %+v, want the running Check's answer first", history)
	}
}

func TestARoutineGoAwayIsNeverAFailure(t *testing.T) {
	app := server.Start(t, server.Options{GRPC: []grpc.ServerOption{
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionAge: 25 * time.Millisecond}),
	}})
	b := run(t, bridge.Check{Target: at(t, app.Addr), Interval: time.Millisecond, Timeout: time.Minute, Watch: true})
	wait.Until(t, "the server has retired many connections", func() bool { return app.Connections.Load() > 50 })
	b.expectOnly(bridge.Serving)
}

func TestAddressForms(t *testing.T) {
	serve := func(t *testing.T, addr string) string {
		return server.Start(t, server.Options{Addr: addr}).Addr
	}
	v4 := func(t *testing.T) string { return server.Port(serve(t, "")) }
	v6 := func(t *testing.T) string { return server.Port(serve(t, server.FreeIPv6Addr(t))) }
	socket := func(t *testing.T) string {
		return strings.TrimPrefix(serve(t, "unix:"+server.SocketPath(t)), "unix:")
	}
	abstract := func(t *testing.T) string {
		if runtime.GOOS != "linux" {
			t.Skip("only Linux has abstract sockets")
		}
		return strings.TrimPrefix(serve(t, fmt.Sprint("unix-abstract:healthbridge-test-", os.Getpid())), "unix-abstract:")
	}
	for _, test := range []struct {
		prefix string
		rest   func(*testing.T) string
	}{
		{":", v4}, {"localhost:", v4}, {"127.0.0.1:", v4}, {"dns:///localhost:", v4},
		{":", v6}, {"LocalHost:", v6}, {"[::1]:", v6},
		{"unix:", socket}, {"unix://", socket}, {"unix-abstract:", abstract},
	} {
		t.Run(test.prefix, func(t *testing.T) {
			run(t, bridge.Check{Target: at(t, test.prefix+test.rest(t))}).polled().expectOnly(bridge.Serving)
		})
	}
}

// seenBy makes one Check, and returns the context that the server's handler had.
func seenBy(t *testing.T, app *server.Server, target bridge.Target) context.Context {
	t.Helper()
	seen := make(chan context.Context, 1)
	app.OnCheck(func(ctx context.Context) (*healthpb.HealthCheckResponse, error) { seen <- ctx; return nil, nil })
	conn, err := bridge.Dial(t.Context(), target, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := conn.Check(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	return <-seen
}

func TestAuthorityAndTheNameThatTLSVerifies(t *testing.T) {
	ca := pki.NewCA(t)
	for _, test := range []struct{ host, serverName, authority, verified, sent string }{
		{host: "", verified: "localhost", sent: "localhost:PORT"},
		{host: "127.0.0.1", verified: "127.0.0.1", sent: "127.0.0.1:PORT"},
		{host: "unix", verified: "localhost", sent: "localhost"},
		{authority: "front.example:443", verified: "front.example", sent: "front.example:443"},
		{serverName: "app.example", verified: "app.example", sent: "app.example"},
		{serverName: "::1", verified: "::1", sent: "[::1]"},
		{serverName: "app.example", authority: "front.example", verified: "app.example", sent: "front.example"},
	} {
		options := server.Options{TLS: ca.Issue(test.verified).ServerTLS(nil)}
		if test.host == "unix" {
			options.Addr = "unix:" + server.SocketPath(t)
		}
		app := server.Start(t, options)
		target := at(t, strings.Replace(app.Addr, "127.0.0.1", test.host, 1))
		target.Authority = test.authority
		target.TLS = func() (*tls.Config, error) { return &tls.Config{RootCAs: ca.Pool, ServerName: test.serverName}, nil }

		got := metadata.ValueFromIncomingContext(seenBy(t, app, target), ":authority")
		if want := strings.Replace(test.sent, "PORT", server.Port(app.Addr), 1); !slices.Equal(got, []string{want}) {
			t.Errorf("%+v: the authority is %q", test, got)
		}
	}
}

func TestTheAuthorityHasNoZoneAndNoPortOfZero(t *testing.T) {
	app := server.Start(t, server.Options{InMemory: true})
	zoned := at(t, "[fe80::1%eth0]:80")
	zoned.Dialer = app.Dial
	for want, target := range map[string]bridge.Target{"[fe80::1]:80": zoned, "localhost": dialling(app.Dial)} {
		if got := metadata.ValueFromIncomingContext(seenBy(t, app, target), ":authority"); !slices.Equal(got, []string{want}) {
			t.Errorf("the authority is %q, want %q", got, want)
		}
	}
}

func TestClosingDoesNotWaitForAServerThatNeverHangsUp(t *testing.T) {
	deaf := server.Raw(t, func(conn net.Conn) {
		_, _ = io.WriteString(conn, "not TLS, and it never reads")
		<-t.Context().Done()
	})
	run(t, bridge.Check{Target: withTLS(at(t, deaf), pki.NewCA(t)), Timeout: time.Hour}).polled().expectOnly(bridge.Rejected)
}

func TestUserAgentAndGzipAreSent(t *testing.T) {
	app := server.Start(t, server.Options{})
	target := at(t, app.Addr)
	target.UserAgent, target.Gzip = "tester/1", true
	ctx := seenBy(t, app, target)
	expectContains(t, metadata.ValueFromIncomingContext(ctx, "user-agent")[0], "tester/1 grpc-go/")
	if stream, ok := grpc.ServerTransportStreamFromContext(ctx).(interface{ RecvCompress() string }); !ok || stream.RecvCompress() != "gzip" {
		t.Error("the request was not compressed")
	}
}

func TestTLSSessionsAreNotResumed(t *testing.T) {
	ca := pki.NewCA(t)
	app := server.Start(t, server.Options{TLS: ca.Issue("127.0.0.1").ServerTLS(nil)})
	target, config := at(t, app.Addr), &tls.Config{RootCAs: ca.Pool, ClientSessionCache: tls.NewLRUClientSessionCache(1)}
	target.TLS = func() (*tls.Config, error) { return config, nil }
	for range 3 {
		if client, _ := peer.FromContext(seenBy(t, app, target)); client.AuthInfo.(credentials.TLSInfo).State.DidResume {
			t.Fatal("a session was resumed, which would hide an expired certificate")
		}
	}
}

// A close with bytes unread sends RST, which servers log as an error.
func TestConnectionsCloseWithFIN(t *testing.T) {
	ended := make(chan error, 1)
	chatty := server.Raw(t, func(conn net.Conn) {
		_, _ = conn.Write(bytes.Repeat([]byte("more than the client will read "), 500))
		_, err := io.Copy(io.Discard, conn)
		ended <- err
	})
	if _, err := bridge.Dial(t.Context(), at(t, chatty), nil); err == nil {
		t.Fatal("the dial succeeded")
	}
	if err := <-ended; err != nil {
		t.Errorf("the server read %v, want EOF", err)
	}
}

func TestListNamesTheServices(t *testing.T) {
	app := server.Start(t, server.Options{})
	app.Set("b", server.Serving)
	app.Set("a", server.NotServing)
	var passed []bridge.Layer
	conn, err := bridge.Dial(t.Context(), at(t, app.Addr), func(l bridge.Layer) { passed = append(passed, l) })
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if want := []bridge.Layer{bridge.LayerCredentials, bridge.LayerConnect, bridge.LayerHandshake, bridge.LayerHTTP2}; !slices.Equal(passed, want) {
		t.Errorf("passed %v, want %v", passed, want)
	}
	if names, err := conn.List(t.Context()); err != nil || !slices.Equal(names, []string{"", "a", "b"}) {
		t.Errorf("List = %q, %v", names, err)
	}
}

// These connections are closed without waiting for the server, which must still read a plain EOF.
func TestAConnectionThatIsReplacedClosesWithFIN(t *testing.T) {
	app := server.Start(t, server.Options{})
	ended := make(chan error, 1000)
	front := server.Raw(t, func(client net.Conn) {
		back, err := net.Dial("tcp", app.Addr)
		if err == nil {
			defer back.Close()
			go func() { _, _ = io.Copy(client, back) }()
			_, err = io.Copy(back, client)
		}
		ended <- err
	})
	run(t, bridge.Check{Target: at(t, front), Interval: 100 * time.Millisecond, Timeout: time.Minute, MaxConnectionAge: time.Nanosecond})
	for range 5 {
		if err := <-ended; err != nil {
			t.Fatalf("the server read %v, want EOF", err)
		}
	}
}
