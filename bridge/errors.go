package bridge

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/healthbridge/healthbridge/internal/credfile"
)

// Layer is one step on the way to an answer.
type Layer string

// The layers, in the order in which they are passed.
const (
	LayerCredentials Layer = "credentials" // Target.TLS and Target.Headers
	LayerConnect     Layer = "connect"     // the name and the socket
	LayerHandshake   Layer = "handshake"   // TLS, or Target.Credentials
	LayerHTTP2       Layer = "http2"       // the server's first frame
	LayerRPC         Layer = "rpc"
)

// Error is the type of every error from [Dial] and [Conn].
type Error struct {
	Layer Layer
	State State
	// Cause is safe to show: one escaped line of at most 256 bytes, with header values redacted.
	Cause string
	// Err may hold anything that the server sent.
	Err error
}

func (e *Error) Error() string { return e.Cause }
func (e *Error) Unwrap() error { return e.Err }

// ErrHTTP1 is wrapped by an [Error] when the server answered in HTTP/1.
var ErrHTTP1 = errors.New("the port speaks HTTP/1, not gRPC")

func newError(layer Layer, state State, err error) *Error {
	return &Error{Layer: layer, State: state, Cause: safeCause(err.Error(), nil), Err: err}
}

func credentialsError(err error) *Error {
	if _, explained := errors.AsType[*Error](err); explained {
		return newError(LayerCredentials, Unknown, err)
	}
	return newError(LayerCredentials, Unknown, fmt.Errorf("no credentials: %w", err))
}

// lookupError blames the target only for a name that does not exist. No restart of the app would mend a resolver.
func lookupError(err error) *Error {
	if noSuchHost(err) {
		return newError(LayerConnect, Unreachable, err)
	}
	return newError(LayerConnect, Unknown, fmt.Errorf("no address: %w", err))
}

func connectError(ctx context.Context, err error) *Error {
	switch {
	case ownFault(err):
		return newError(LayerConnect, Unknown, err)
	case expired(ctx):
		return newError(LayerConnect, Timeout, fmt.Errorf("no connection by the deadline: %w", err))
	default:
		return newError(LayerConnect, Unreachable, err)
	}
}

func handshakeError(ctx context.Context, addr Address, err error) *Error {
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case notTLS:
		return newError(LayerHandshake, Rejected, fmt.Errorf("%s does not speak TLS; it may be plaintext: %w", addr, err))
	case ownFault(err):
		return newError(LayerHandshake, Unknown, err)
	case expired(ctx):
		return newError(LayerHandshake, Timeout, fmt.Errorf("%s took the connection but did not finish the handshake: %w", addr, err))
	case hungUp(err):
		return newError(LayerHandshake, Unreachable, fmt.Errorf("%s hung up during the handshake; it may not speak TLS: %w", addr, err))
	default:
		return newError(LayerHandshake, Rejected, fmt.Errorf("handshake with %s: %w", addr, err))
	}
}

// http2Error explains a connection that never became READY, from the server's first bytes and the first read error.
func http2Error(ctx context.Context, addr Address, secured bool, heard recording) *Error {
	greeting, readErr := heard.greeting, heard.readErr
	unreachable := func(err error) *Error { return newError(LayerHTTP2, Unreachable, err) }
	switch {
	case credfile.IsAlert(readErr):
		// Under TLS 1.3 the server judges the client's certificate after the client has finished its handshake.
		return newError(LayerHandshake, Rejected, fmt.Errorf("handshake with %s: %w", addr, readErr))
	case strings.HasPrefix(greeting, "HTTP/"), strings.HasPrefix(greeting, "<"):
		return unreachable(fmt.Errorf("%s: %w", addr, ErrHTTP1))
	case strings.HasPrefix(greeting, "\x15\x03"): // a TLS alert record
		return unreachable(fmt.Errorf("%s expects TLS, and the connection is plaintext", addr))
	case heard.refused() && greeting[0] == 0:
		return unreachable(fmt.Errorf("%s: %w", addr, heard.goAway))
	case greeting != "" && !isSettingsFrame(greeting):
		return unreachable(fmt.Errorf("%s does not speak HTTP/2; it began with %q", addr, greeting))
	case expired(ctx):
		return newError(LayerHTTP2, Timeout, fmt.Errorf("%s took the connection but said nothing: %w", addr, context.DeadlineExceeded))
	case greeting == "" && !secured:
		return unreachable(fmt.Errorf("%s hung up before speaking HTTP/2; it may expect TLS, or be going down", addr))
	default:
		return unreachable(fmt.Errorf("%s hung up before the first RPC", addr))
	}
}

func isSettingsFrame(greeting string) bool {
	const typeOffset, typeSettings = 3, 4
	return len(greeting) > typeOffset && greeting[0] == 0 && greeting[typeOffset] == typeSettings
}

// failedRPC is what is known about an RPC that ended in an error.
type failedRPC struct {
	err             error
	method, service string // method is empty for the health service's own
	sent            bool   // the status is the server's, and not one that grpc-go made up
	lost            bool   // the connection ended with it
}

func rpcError(ctx context.Context, rpc failedRPC) *Error {
	s, err := status.Convert(rpc.err), rpc.err
	state, cause := Rejected, fmt.Sprintf("%s: %s", codeName(s.Code()), s.Message())
	switch code := s.Code(); {
	case code == codes.DeadlineExceeded, expired(ctx):
		state, cause = Timeout, "no reply by the deadline: "+cause
	case rpc.lost && (strings.Contains(s.Message(), "COMPRESSION_ERROR") || strings.Contains(s.Message(), "PROTOCOL_ERROR")):
		// Headers a little over the cap end the stream, with INTERNAL. Far over it they end the connection,
		// with UNAVAILABLE, but the fault is the same.
		cause = "the reply is malformed, or its headers are over 16 KiB: " + s.Message()
	case code == codes.Unavailable:
		state = Unreachable
	case rpc.method != "":
		cause = rpc.method[1:] + ": " + cause
	case code == codes.NotFound:
		cause = fmt.Sprintf("the server knows no service %q: %s", rpc.service, cause)
	case code == codes.Unimplemented && !strings.Contains(s.Message(), "gzip"):
		cause = ErrNoHealthService.Error() + ": " + cause
		if rpc.sent {
			err = fmt.Errorf("%w: %w", ErrNoHealthService, err)
		}
	}
	return &Error{Layer: LayerRPC, State: state, Cause: safeCause(cause, headerValues(ctx)), Err: err}
}

// codeName spells a code as gRPC's documentation does: NOT_FOUND, not NotFound.
func codeName(code codes.Code) string {
	var b strings.Builder
	for i, r := range code.String() {
		if i > 0 && r >= 'A' && r <= 'Z' {
			b.WriteByte('_')
		}
		b.WriteRune(r)
	}
	return strings.ToUpper(b.String())
}

// expired reads the clock, because a socket's deadline can fire just before its context's.
func expired(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && !time.Now().Before(deadline)
}

// ownFault says whether err comes from this process's limits or rights, which restarting the app would not mend.
func ownFault(err error) bool {
	for _, errno := range []syscall.Errno{syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.ENOBUFS} {
		if errors.Is(err, errno) {
			return true
		}
	}
	return errors.Is(err, os.ErrPermission)
}

func hungUp(err error) bool {
	_, system := errors.AsType[*os.SyscallError](err)
	return system || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
