package load

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

// Fleet is a crowd of well-behaved gRPC checkers. Each has a channel of its own, with round_robin, which reconnects as
// soon as it loses its connection.
type Fleet struct {
	checkers    []healthpb.HealthClient
	connections atomic.Int64
}

// NewFleet returns n checkers of the port at addr, which last until the test ends. secure is nil for plaintext.
func NewFleet(tb testing.TB, addr string, n int, secure *tls.Config) *Fleet {
	f, security := &Fleet{}, insecure.NewCredentials()
	if secure != nil {
		security = credentials.NewTLS(secure)
	}
	dial := func(ctx context.Context, addr string) (net.Conn, error) {
		f.connections.Add(1)
		return new(net.Dialer).DialContext(ctx, "tcp", addr)
	}
	for range n {
		channel, err := grpc.NewClient("passthrough:///"+addr, grpc.WithTransportCredentials(security), grpc.WithContextDialer(dial),
			grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"round_robin": {}}]}`))
		if err != nil {
			tb.Fatal(err)
		}
		tb.Cleanup(func() { _ = channel.Close() })
		f.checkers = append(f.checkers, healthpb.NewHealthClient(channel))
	}
	return f
}

// Check has all of them ask at the same moment, and returns the failures.
func (f *Fleet) Check() (failures []error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var asking sync.WaitGroup
	var mu sync.Mutex
	for _, checker := range f.checkers {
		asking.Go(func() {
			if err := checkServing(ctx, checker); err != nil {
				mu.Lock()
				defer mu.Unlock()
				failures = append(failures, err)
			}
		})
	}
	asking.Wait()
	return failures
}

// Connections returns how many they have made between them.
func (f *Fleet) Connections() int { return int(f.connections.Load()) }

func checkServing(ctx context.Context, client healthpb.HealthClient) error {
	reply, err := client.Check(ctx, &healthpb.HealthCheckRequest{})
	if err == nil && reply.GetStatus() != healthpb.HealthCheckResponse_SERVING {
		err = fmt.Errorf("the status is %v", reply.GetStatus())
	}
	return err
}
