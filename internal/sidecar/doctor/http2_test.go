package doctor_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/net/http2"

	"github.com/healthbridge/healthbridge/internal/sidecar/doctor"
	"github.com/healthbridge/healthbridge/internal/testing/server"
)

func serveH2C(t *testing.T, handler http.HandlerFunc) (addr string) {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	listener, web := server.Listen(t, server.FreeAddr(t)), &http.Server{Handler: handler, Protocols: &protocols}
	go func() { _ = web.Serve(listener) }() // it ends with the test
	t.Cleanup(func() { _ = web.Close() })
	return listener.Addr().String()
}

// atTheCall speaks HTTP/2 until a call comes, and then does this.
func atTheCall(answer func(framer *http2.Framer, stream uint32)) func(*http2.Framer) {
	return func(framer *http2.Framer) {
		_ = framer.WriteSettings()
		for frame, err := framer.ReadFrame(); err == nil; frame, err = framer.ReadFrame() {
			if frame.Header().Type == http2.FrameData {
				answer(framer, frame.Header().StreamID)
				return
			}
		}
	}
}

func TestAnHTTP2ErrorIsPutIntoWords(t *testing.T) {
	for code, want := range map[http2.ErrCode]struct{ meaning, fix string }{
		http2.ErrCodeHTTP11Required:     {"the port wants HTTP/1.1", "Protocols set to Http2"},
		http2.ErrCodeEnhanceYourCalm:    {"asks too much", "--interval"},
		http2.ErrCodeInadequateSecurity: {"too weak", "TLS 1.2"},
		http2.ErrCodeFrameSize:          {"could not accept", "size of the headers"},
	} {
		for when, script := range map[string]func(*http2.Framer){
			"to the preface": func(f *http2.Framer) { _ = f.WriteGoAway(0, code, nil) },
			"to the call":    atTheCall(func(f *http2.Framer, id uint32) { _ = f.WriteRSTStream(id, code) }),
			"in the call":    atTheCall(func(f *http2.Framer, id uint32) { _ = f.WriteGoAway(id, code, nil) }),
		} {
			addr := server.Raw(t, func(conn net.Conn) {
				_, _ = io.ReadFull(conn, make([]byte, len(http2.ClientPreface)))
				script(http2.NewFramer(conn, conn))
				_ = conn.(interface{ CloseWrite() error }).CloseWrite()
				server.Silent(conn)
			})
			step := examine(t, "", "--addr", addr, "--timeout=20s")
			if step.Layer != doctor.HTTP2 || step.Fix == nil || !strings.Contains(step.Fix.Advice, want.fix) ||
				!strings.HasSuffix(step.Detail, fmt.Sprintf("(HTTP/2 error %d, %v)", uint32(code), code)) || !strings.Contains(step.Detail, want.meaning) {
				t.Errorf("%v %s: it stopped at %+v, %+v", code, when, step, step.Fix)
			}
		}
	}
}
