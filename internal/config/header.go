package config

import (
	"errors"
	"fmt"
	"strings"
)

// Header is one item of gRPC metadata. In [Target.HeaderFiles] its Value is the path of a file.
type Header struct{ Name, Value string }

func (h Header) String() string { return h.Name + ": " + h.Value }

// errReservedHeader marks a name that grpc-go would drop without a word.
var errReservedHeader = errors.New("gRPC sets this header itself")

// Validate says whether gRPC can send the value. The error never quotes it, since it may be a secret.
func (h Header) Validate() error {
	if !strings.HasSuffix(h.Name, "-bin") && !printableASCII(h.Value) {
		return errors.New("the value must be one line of printable ASCII, unless the header's name ends in -bin")
	}
	return nil
}

func parseHeader(text string) (Header, error) {
	h, err := splitHeader(text, "value")
	if err != nil {
		return Header{}, err
	}
	return h, h.Validate()
}

func parseHeaderFile(text string) (Header, error) {
	h, err := splitHeader(text, "PATH")
	if err == nil && h.Value == "" {
		err = errors.New("it names no file; write 'name: PATH'")
	}
	return h, err
}

func splitHeader(text, placeholder string) (Header, error) {
	name, value, found := strings.Cut(text, ":")
	name = strings.ToLower(strings.TrimSpace(name))
	switch {
	case !found || name == "":
		return Header{}, fmt.Errorf("write 'name: %s', with a colon", placeholder)
	case strings.ContainsFunc(name, notInHeaderName):
		return Header{}, fmt.Errorf("write 'name: %s', with a name of letters, digits, dots, dashes and underscores", placeholder)
	}
	switch name {
	case "user-agent":
		return Header{}, fmt.Errorf("%w; use --user-agent", errReservedHeader)
	case "content-type", "te", "grpc-timeout", "grpc-encoding", "grpc-message", "grpc-message-type", "grpc-status":
		return Header{}, fmt.Errorf("%w; leave it out", errReservedHeader)
	case "connection":
		return Header{}, errors.New("HTTP/2 forbids this header; leave it out")
	}
	return Header{name, strings.TrimSpace(value)}, nil
}

func notInHeaderName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < '0' || r > '9') && !strings.ContainsRune(".-_", r)
}
