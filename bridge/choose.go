package bridge

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/healthbridge/healthbridge/internal/route"
)

// isOn reads a switch such as ?verbose, which is on unless its value says otherwise.
func isOn(query url.Values, key string) bool {
	return query.Has(key) && !slices.Contains([]string{"0", "false", "no", "off"}, strings.ToLower(query.Get(key)))
}

// choose returns the checks that a request asks about, in its order or else the configured one. A name that matches
// nothing is an error even in ?exclude, since a typo must not change what is checked. Errors never
// repeat the caller's text.
func (b *Bridge) choose(name string, query url.Values) ([]*monitor, error) {
	chosen := b.checks
	if name != "" {
		chosen = nil
		for _, name := range route.Names(name, func(name string) bool { return b.byName[name] != nil }) {
			m, ok := b.byName[name]
			if !ok {
				return nil, errors.New("no check has this name; /status lists them")
			}
			if !slices.Contains(chosen, m) {
				chosen = append(chosen, m)
			}
		}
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
