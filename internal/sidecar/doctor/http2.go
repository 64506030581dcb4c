package doctor

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/net/http2"

	"github.com/healthbridge/healthbridge/bridge"
)

// explainErrorCode explains a failure in which the server sent an HTTP/2 error, in a GOAWAY or to end the call.
func explainErrorCode(failure *bridge.Error) (f finding, ok bool) {
	code, ok := errorCode(failure)
	if !ok {
		return finding{}, false
	}
	meaning, advice := describeErrorCode(code)
	return found(HTTP2, fmt.Sprintf("%s (HTTP/2 error %d, %v)", meaning, uint32(code), code), advice), true
}

func errorCode(failure *bridge.Error) (http2.ErrCode, bool) {
	if goAway, ok := errors.AsType[*bridge.GoAwayError](failure); ok {
		return http2.ErrCode(goAway.Code), true
	}
	// Once a call has begun, grpc-go gives the code only in its message.
	message := failure.Err.Error()
	for code := http2.ErrCodeProtocol; code <= http2.ErrCodeHTTP11Required; code++ {
		if strings.Contains(message, "RST_STREAM with error code: "+code.String()) || strings.Contains(message, "goaway: code: "+code.String()) {
			return code, true
		}
	}
	return 0, false
}

// describeErrorCode follows RFC 9113, section 7.
func describeErrorCode(code http2.ErrCode) (meaning, advice string) {
	const lookInLog = "look in the log of the app, or of a proxy in front of it"
	switch code {
	case http2.ErrCodeHTTP11Required:
		return "the port wants HTTP/1.1", "give gRPC a port that speaks only HTTP/2, and point --addr at it. " +
			"Without TLS, ASP.NET Core's Kestrel needs Protocols set to Http2 there, not Http1AndHttp2"
	case http2.ErrCodeInadequateSecurity:
		return "the server finds the connection's security too weak", "use --tls, and let the server offer TLS 1.2 or later with a cipher that HTTP/2 allows"
	case http2.ErrCodeEnhanceYourCalm:
		return "the server thinks that this client asks too much", "raise --interval and --max-connection-age, send smaller headers, or raise the server's limits"
	case http2.ErrCodeRefusedStream:
		return "the server has no room for the call", "raise its limit on concurrent calls, or wait until it has started or recovered"
	case http2.ErrCodeConnect:
		return "a proxy lost its connection to the app", "point --addr at the app itself"
	case http2.ErrCodeCancel:
		return "the server gave up on the call", lookInLog
	case http2.ErrCodeInternal:
		return "the server had an internal error", lookInLog
	case http2.ErrCodeSettingsTimeout:
		return "the server waited too long for this client", "give this process more CPU, or look at the network"
	case http2.ErrCodeProtocol, http2.ErrCodeFlowControl, http2.ErrCodeStreamClosed, http2.ErrCodeFrameSize, http2.ErrCodeCompression:
		return "the server could not accept what it was sent", "check --authority and the size of the headers; failing that, " + lookInLog
	default:
		return "the server ended the connection", lookInLog
	}
}
