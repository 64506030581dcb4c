package bridge

import "net/http"

// report is a route whose replies can be large. Its callers take turns, so those who read slowly can delay one
// another, but cannot fill memory or delay any other route.
type report struct {
	handler http.Handler
	turns   chan struct{}
}

func newReport(handler http.Handler) report { return report{handler, make(chan struct{}, 2)} }

func (p report) serve(w http.ResponseWriter, r *http.Request) (code int) {
	select {
	case p.turns <- struct{}{}:
	default:
		// Only a caller that has to wait is given up on: net/http also ends the context of one that merely
		// closed its sending half, as netcat does.
		select {
		case p.turns <- struct{}{}:
		case <-r.Context().Done():
			return reply(w, http.StatusServiceUnavailable, "busy\n")
		}
	}
	defer func() { <-p.turns }()
	p.handler.ServeHTTP(w, r)
	return http.StatusOK
}
