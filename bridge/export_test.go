package bridge

import (
	"context"
	"net"
)

// Piped returns a target that connects through pipe, for tests on a fake clock.
func Piped(pipe func(context.Context) (net.Conn, error)) Target {
	return Target{Addr: Address{text: "pipe:1", host: "pipe", port: 1}, pipe: pipe}
}
