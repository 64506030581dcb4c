package load

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

// patience is far beyond any probe's timeout, so that a slow answer is measured rather than lost.
const patience = 20 * time.Second

// Probe is one way to ask whether the app is healthy. Ask returns an error unless the answer is yes.
type Probe struct {
	Name string
	Ask  func() error
}

// Probes returns a probe for each path that a request can take through the port. Each uses a new connection.
//
// Those that need more than one packet come from 127.0.0.2, as kubelet's come from an address other than the load's.
// The others share the load's address, and so get no help from that.
func Probes(port Port) []Probe {
	load, other := net.IPv4(127, 0, 0, 1), net.IPv4(127, 0, 0, 2)
	source := load
	if port.HTTPS {
		source = other
	}
	probes := []Probe{
		{"closing", func() error { return askHTTP(port, source, true) }},
		{"keep-alive", func() error { return askHTTP(port, source, false) }},
	}
	if port.HTTP2 {
		probes = append(probes, Probe{"gRPC", func() error { return askGRPC(port, other) }})
	}
	return probes
}

func dialFrom(source net.IP) *net.Dialer { return &net.Dialer{LocalAddr: &net.TCPAddr{IP: source}} }

func askHTTP(port Port, source net.IP, closing bool) error {
	transport := &http.Transport{DialContext: dialFrom(source).DialContext, TLSClientConfig: clientTLS(), DisableKeepAlives: closing}
	defer transport.CloseIdleConnections()
	scheme := "http://"
	if port.HTTPS {
		scheme = "https://"
	}
	request, err := http.NewRequest(http.MethodGet, scheme+port.addr()+"/healthz", nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", strings.Repeat("x", 600))
	reply, err := (&http.Client{Transport: transport, Timeout: patience}).Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", reply.Status, body)
	}
	return err
}

func askGRPC(port Port, source net.IP) error {
	security := insecure.NewCredentials()
	if port.HTTPS {
		security = credentials.NewTLS(clientTLS())
	}
	conn, err := grpc.NewClient("passthrough:///"+port.addr(), grpc.WithTransportCredentials(security),
		grpc.WithContextDialer(func(ctx context.Context, addr string) (net.Conn, error) {
			return dialFrom(source).DialContext(ctx, "tcp", addr)
		}))
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return checkServing(ctx, healthpb.NewHealthClient(conn))
}
