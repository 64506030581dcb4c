package bridge_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/healthbridge/healthbridge/bridge"
)

// A program serves the health of a gRPC server over HTTP.
func Example() {
	// The app: any gRPC server with the standard health service.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	app, appHealth := grpc.NewServer(), health.NewServer()
	healthpb.RegisterHealthServer(app, appHealth)
	go func() { _ = app.Serve(listener) }()
	defer app.Stop()

	// The bridge.
	addr, err := bridge.ParseAddress(listener.Addr().String())
	if err != nil {
		panic(err)
	}
	changed := make(chan struct{}, 8)
	b, err := bridge.New(bridge.Config{
		Checks:   []bridge.Check{{Name: "app", Target: bridge.Target{Addr: addr}, Watch: true}},
		OnChange: func() { changed <- struct{}{} },
	})
	if err != nil {
		panic(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go b.Run(ctx)
	web := httptest.NewServer(b)
	defer web.Close()

	show := func() {
		<-changed
		reply, err := http.Get(web.URL + "/healthz")
		if err != nil {
			panic(err)
		}
		defer reply.Body.Close()
		body, _ := io.ReadAll(reply.Body)
		fmt.Println(reply.StatusCode, string(body))
	}
	show()
	appHealth.SetServingStatus("", healthpb.HealthCheckResponse_NOT_SERVING)
	show()

	// Output:
	// 200 ok
	// 503 [-]app failed: not_serving: the server says NOT_SERVING
	// healthz check failed
}
