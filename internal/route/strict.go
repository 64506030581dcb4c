package route

import (
	"net/url"
	"strings"
)

// strictLive is the first part of a path that asks for strict liveness without a query. It is not under /livez,
// where every path is already a possible name of a check.
const strictLive = "livez-strict"

// Spelling is where a request says that liveness is strict.
type Spelling int

const (
	// InQuery is /livez/NAME?strict.
	InQuery Spelling = iota
	// InPath is /livez-strict/NAME, for proxies that drop a query, as Consul's does.
	InPath
)

// StrictLive returns what to ask for to have a check fail wherever grpc_health_probe would. An empty name means
// every check.
func StrictLive(name string, spelling Spelling) string {
	if name != "" {
		name = (&url.URL{Path: "/" + name}).EscapedPath()
	}
	if spelling == InPath {
		return "/" + strictLive + name
	}
	return Live.Path() + name + "?strict"
}

// SaysStrict says whether a path is the [InPath] spelling. [Parse] reads such a path as [Live].
func SaysStrict(escapedPath string) bool {
	first, _, _ := strings.Cut(strings.TrimLeft(escapedPath, "/"), "/")
	return first == strictLive
}
