package bridge

import (
	"encoding/binary"
	"fmt"

	"golang.org/x/net/http2"
)

// GoAwayError is wrapped by an [Error] when the server answered a new connection with an HTTP/2 error.
type GoAwayError struct {
	// Code is one of the error codes of RFC 9113, section 7.
	Code uint32
}

func (e *GoAwayError) Error() string {
	return fmt.Sprintf("the server sent GOAWAY with the HTTP/2 error %v", http2.ErrCode(e.Code))
}

const (
	frameHeaderSize = 9
	// goAwaySize covers a GOAWAY's header, its last stream and its code.
	goAwaySize = frameHeaderSize + 8
)

// goAwayFinder follows the frames that a server sends, until the first GOAWAY. grpc-go reports a connection that the
// server retired and one that broke in the same way.
type goAwayFinder struct {
	found *GoAwayError
	start [goAwaySize]byte // of the current frame
	read  int              // how much of that frame has passed
}

func (f *goAwayFinder) scan(data []byte) {
	for len(data) > 0 && f.found == nil {
		n := min(len(data), f.frameSize()-f.read)
		copy(f.start[min(f.read, goAwaySize):], data[:n])
		data, f.read = data[n:], f.read+n
		switch {
		case f.read >= goAwaySize && http2.FrameType(f.start[3]) == http2.FrameGoAway:
			f.found = &GoAwayError{Code: binary.BigEndian.Uint32(f.start[goAwaySize-4:])}
		case f.read == f.frameSize():
			f.read = 0
		}
	}
}

// frameSize is the size of the current frame, or of its header until that has passed.
func (f *goAwayFinder) frameSize() int {
	if f.read < frameHeaderSize {
		return frameHeaderSize
	}
	return frameHeaderSize + int(binary.BigEndian.Uint32(f.start[:])>>8)
}
