package bridge_test

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/healthbridge/healthbridge/bridge"
)

const settingsFrame = "\x00\x00\x00\x04\x00\x00\x00\x00\x00"

func goAwayFrame(code byte) string {
	return "\x00\x00\x08\x07\x00\x00\x00\x00\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00" + string(rune(code))
}

// greeter returns a connection to a server that writes each part by itself, and then only reads.
func greeter(parts ...string) net.Conn {
	client, server := net.Pipe()
	go func() { _, _ = io.Copy(io.Discard, server) }()
	go func() {
		for _, part := range parts {
			_, _ = io.WriteString(server, part)
		}
	}()
	return client
}

func TestAGoAwaysCodeIsFoundHoweverItIsSplit(t *testing.T) {
	const http11Required = 13
	frame := goAwayFrame(http11Required)
	for cut := 1; cut < len(frame); cut++ {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		_, err := bridge.Dial(ctx, dialling(func(context.Context) (net.Conn, error) { return greeter(frame[:cut], frame[cut:]), nil }), nil)
		cancel()
		if goAway, ok := errors.AsType[*bridge.GoAwayError](err); !ok || goAway.Code != http11Required {
			t.Fatalf("cut at %d: %v", cut, err)
		}
		expectContains(t, err.Error(), "HTTP_1_1_REQUIRED")
	}
}
