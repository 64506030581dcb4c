package bridge

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// route is the first part of a path. Its values are the only ones that the metrics' route label takes.
type route string

const (
	routeHealth  route = "healthz"
	routeReady   route = "readyz"
	routeLive    route = "livez"
	routePing    route = "ping"
	routeStatus  route = "status"
	routeMetrics route = "metrics"
	routeOther   route = "other"
)

// parseRoute splits an escaped path into a route and a check's name, which may be empty. It stands in for
// http.ServeMux, which redirects a doubled slash: checkers count any 3xx as healthy.
func parseRoute(escapedPath string) (_ route, name string) {
	parts := strings.FieldsFunc(escapedPath, func(r rune) bool { return r == '/' })
	if len(parts) == 0 || escapedPath == "*" { // load balancers send "OPTIONS /" and "OPTIONS *"
		return routeReady, ""
	}
	name, err := url.PathUnescape(strings.Join(parts[1:], "/"))
	switch r := route(parts[0]); {
	case err != nil:
		return routeOther, ""
	case r == routeHealth, r == routeReady, r == routeLive:
		return r, name
	case name == "" && (r == routePing || r == routeStatus || r == routeMetrics):
		return r, ""
	default:
		return routeOther, ""
	}
}

// isOn reads a switch such as ?verbose, which is on unless its value says otherwise.
func isOn(query url.Values, key string) bool {
	return query.Has(key) && !slices.Contains([]string{"0", "false", "no", "off"}, strings.ToLower(query.Get(key)))
}

// choose returns the checks that a request asks about, in configured order. A name that matches nothing is an
// error even in ?exclude, since a typo must not change what is checked. Errors never repeat the caller's text.
func (b *Bridge) choose(name string, query url.Values) ([]*monitor, error) {
	chosen := b.checks
	if name != "" {
		m, ok := b.byName[name]
		if !ok {
			return nil, errors.New("no check has this name; /status lists them")
		}
		chosen = []*monitor{m}
	}
	services, excluded := slices.Concat(query["service"], query["serviceName"]), query["exclude"]
	if len(services) == 0 && len(excluded) == 0 {
		return chosen, nil
	}

	for _, service := range services {
		if !slices.ContainsFunc(b.checks, func(m *monitor) bool { return m.Service == service }) {
			return nil, errors.New("no check asks about this service; /status lists them, and --service adds one")
		}
	}
	for _, name := range excluded {
		if b.byName[name] == nil {
			return nil, errors.New("no check has the excluded name; /status lists them")
		}
	}
	chosen = slices.DeleteFunc(slices.Clone(chosen), func(m *monitor) bool {
		return slices.Contains(excluded, m.Name) || len(services) > 0 && !slices.Contains(services, m.Service)
	})
	if len(chosen) == 0 {
		return nil, errors.New("the request leaves no check to ask about")
	}
	return chosen, nil
}
