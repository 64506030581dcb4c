// Package question reads what a probe asks of a bridge.
package question

import (
	"net/url"
	"slices"
	"strings"

	"github.com/healthbridge/healthbridge/bridge"
	"github.com/healthbridge/healthbridge/internal/route"
)

// Question is the path of an HTTP probe.
type Question struct {
	route route.Route
	name  string
	query url.Values
}

// Read takes a path with its query.
func Read(path string) Question {
	path, query, _ := strings.Cut(path, "?")
	var q Question
	q.route, q.name = route.Parse(path)
	q.query, _ = url.ParseQuery(query) // what can be read of it is kept
	return q
}

// Covers says whether a check's state can decide the answer.
func (q Question) Covers(check string) bool {
	return q.route.ReportsOnApp() && (q.name == "" || q.name == check) && !slices.Contains(q.query["exclude"], check)
}

// Passes says whether a check in this state shows that the probe works, and passes. /livez passes a bridge's own
// fault too, but then checks nothing.
func (q Question) Passes(state bridge.State) bool {
	if q.route != route.Live || q.query.Has("strict") {
		return state == bridge.Serving
	}
	return state != bridge.Unreachable && state != bridge.Timeout && state != bridge.Unknown
}
