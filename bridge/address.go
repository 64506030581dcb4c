package bridge

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode"
)

// Address is where a gRPC server listens. Get one from [ParseAddress].
type Address struct {
	text   string // as written
	host   string // TCP only
	port   uint16 // TCP only
	socket string // unix only: a path, or "@name" in the abstract namespace
}

// ParseAddress reads host:port, :port, [v6]:port, dns:///host:port, passthrough:///host:port, unix:///path,
// unix:path or unix-abstract:name. Its errors say how to fix the address, and leave quoting it to the caller.
func ParseAddress(text string) (Address, error) {
	text = strings.TrimSpace(text)
	addr, err := parseAddress(text)
	if err != nil {
		return Address{}, err
	}
	addr.text = text
	return addr, nil
}

func parseAddress(text string) (Address, error) {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return Address{}, errors.New("it holds a control character; remove it")
	}
	scheme, rest, _ := strings.Cut(text, ":")
	switch scheme = strings.ToLower(scheme); {
	case scheme == "unix":
		return parseSocketPath(rest)
	case scheme == "unix-abstract":
		return socketAddress("@", rest)
	case strings.HasPrefix(text, "/"), strings.HasPrefix(text, "./"):
		return Address{}, errors.New("it looks like a path; for a socket write unix:PATH")
	case !strings.HasPrefix(rest, "//"):
		return parseHostPort(text)
	case scheme == "dns", scheme == "passthrough":
		hostPort, ok := strings.CutPrefix(rest, "///")
		if !ok {
			return Address{}, fmt.Errorf("a name server cannot be chosen; write %s:///host:port, with three slashes", scheme)
		}
		if scheme == "dns" && !strings.Contains(hostPort, ":") && hostPort != "" {
			hostPort += ":443" // gRPC's default for this scheme
		}
		return parseHostPort(hostPort)
	case scheme == "https", scheme == "grpcs":
		return Address{}, fmt.Errorf("it is a URL; write host:port without %s://, and turn TLS on", scheme)
	default:
		return Address{}, errors.New("it is a URL; write host:port with no scheme, such as localhost:50051")
	}
}

func parseSocketPath(path string) (Address, error) {
	if rest, ok := strings.CutPrefix(path, "//"); ok {
		if !strings.HasPrefix(rest, "/") {
			return Address{}, errors.New("write unix:///absolute/path, with three slashes, or unix:relative/path")
		}
		path = rest
	}
	return socketAddress("", path)
}

func socketAddress(prefix, name string) (Address, error) {
	const maxPath = 107 // sockaddr_un, on Linux
	switch {
	case name == "":
		return Address{}, errors.New("the socket has no name; write unix:///path or unix-abstract:name")
	case len(name) > maxPath:
		return Address{}, fmt.Errorf("the kernel allows a socket's path %d bytes; use a shorter one", maxPath)
	}
	return Address{socket: prefix + name}, nil
}

func parseHostPort(text string) (Address, error) {
	host, portText, err := net.SplitHostPort(text)
	if err != nil {
		if port, err := strconv.ParseUint(text, 10, 16); err == nil {
			return Address{}, fmt.Errorf("a port needs a colon; write :%d", port)
		}
		return Address{}, errors.New("write host:port, such as localhost:50051 or [::1]:50051")
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 {
		return Address{}, errors.New("the port must be a number from 1 to 65535")
	}
	if _, err := netip.ParseAddr(host); err != nil && strings.ContainsFunc(host, notInHostName) {
		return Address{}, errors.New("the host must be an IP address, or a name of letters, digits, dots, dashes and underscores")
	}
	return Address{host: host, port: uint16(port)}, nil
}

func notInHostName(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(".-_", r)
}

// String returns the address as it was written.
func (a Address) String() string { return a.text }

// Host returns the host as it was written, or "localhost" for ":port" and for sockets.
func (a Address) Host() string {
	if a.host == "" {
		return "localhost"
	}
	return a.host
}

// Port returns the TCP port, or 0 for a socket.
func (a Address) Port() uint16 { return a.port }

// Socket returns the path of a unix socket, "@name" for an abstract one, or "" for a TCP address.
func (a Address) Socket() string { return a.socket }

// endpoints returns the network and the addresses to try, in order. "localhost" is never looked up: a scratch
// image may have no hosts file, and a server may listen on either loopback.
func (a Address) endpoints() (network string, addrs []string) {
	switch {
	case a.socket != "":
		return "unix", []string{a.socket}
	case strings.EqualFold(a.Host(), "localhost"):
		return "tcp", []string{a.withHost("127.0.0.1"), a.withHost("::1")}
	default:
		return "tcp", []string{a.withHost(a.host)}
	}
}

// authority returns a valid :authority. Strict servers refuse ":port", a socket's path and an IPv6 zone.
func (a Address) authority() string {
	if a.socket != "" {
		return a.Host()
	}
	host, _, _ := strings.Cut(a.Host(), "%")
	return a.withHost(host)
}

func (a Address) withHost(host string) string {
	return net.JoinHostPort(host, strconv.Itoa(int(a.port)))
}
