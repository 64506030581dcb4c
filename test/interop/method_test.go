//go:build interop

package interop_test

import (
	"context"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/healthbridge/healthbridge/internal/testing/proc"
	"github.com/healthbridge/healthbridge/internal/testing/server"
)

// goCart is node/cart.js in Go.
func goCart(t *testing.T, addr string) (stop func()) {
	method := func(name string, err error) grpc.MethodDesc {
		return grpc.MethodDesc{MethodName: name, Handler: func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			if err := decode(new(emptypb.Empty)); err != nil {
				return nil, err
			}
			return new(emptypb.Empty), err
		}}
	}
	cart := grpc.NewServer()
	cart.RegisterService(&grpc.ServiceDesc{ServiceName: "shop.Cart", Methods: []grpc.MethodDesc{
		method("Ping", nil), method("Get", status.Error(codes.NotFound, "no such cart")),
	}}, nil)
	l := server.Listen(t, addr)
	go func() { _ = cart.Serve(l) }()
	t.Cleanup(cart.Stop)
	return cart.Stop
}

func nodeCart(t *testing.T, addr string) (stop func()) {
	return proc.Start(t, proc.Command("node", "node/cart.js", addr)).AwaitPort(addr).Kill
}

func TestServersWithNoHealthService(t *testing.T) {
	for name, start := range map[string]func(*testing.T, string) func(){"Go": goCart, "Node": nodeCart} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			addr := server.FreeAddr(t)
			stop := start(t, addr)
			b := proc.StartBridge(t, "--addr", addr, "--timeout=20s",
				"--check=name=plain",
				"--check=name=any,ok-codes=UNIMPLEMENTED,UNAVAILABLE",
				"--check=name=ping,method=shop.Cart/Ping",
				"--check=name=typo,method=shop.Cart/Pong",
				"--check=name=get,method=shop.Cart/Get",
				"--check=name=forgiven,method=shop.Cart/Get,ok-codes=5")
			checks := map[string]int{"plain": 500, "any": 200, "ping": 200, "typo": 500, "get": 500, "forgiven": 200}
			for check, code := range checks {
				b.Becomes("/readyz/"+check, code)
			}

			probe := func(flags ...string) *proc.Process {
				return proc.Run(t, append([]string{"healthbridge", "probe", "-addr", addr, "-connect-timeout=20s", "-rpc-timeout=20s"}, flags...)...)
			}
			probe().Expect(3, "no grpc.health.v1.Health service")
			probe("-ok-codes=UNIMPLEMENTED").Expect(0)
			probe("-method=shop.Cart/Ping").Expect(0)
			probe("-method=shop.Cart/Get").Expect(3, "NOT_FOUND: no such cart")
			probe("-method=shop.Cart/Get", "-ok-codes=NOT_FOUND").Expect(0)
			proc.Run(t, "healthbridge", "doctor", "--addr", addr, "--timeout=20s", "--method=shop.Cart/Ping").Expect(0)

			stop()
			for check := range checks {
				b.Becomes("/readyz/"+check, 502)
			}
		})
	}
}
