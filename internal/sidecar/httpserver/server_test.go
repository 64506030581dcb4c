package httpserver

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestANewConnectionEvictsTheOldest(t *testing.T) {
	s := serve(t, Options{}, viaNetHTTP(sayOK))
	oldest, next := s.idle(), s.idle()
	for range maxConnections - 1 {
		s.send(start)
	}
	expectClosed(t, oldest)
	expectCode(t, next, start+"\r\n", 200)
}

func TestAProbeWithALargeHeaderIsAnsweredAfterManyIdleCallers(t *testing.T) {
	s := serve(t, Options{}, viaBoth(sayOK))
	s.flood(511, start+"X: "+strings.Repeat("x", 160)+"\r\n\r\n")
	expectCode(t, s.send(start), "X: "+strings.Repeat("x", 600)+"\r\n\r\n", 200)
}

func TestKeepAliveEndsBeforeTheTableIsFull(t *testing.T) {
	s := serve(t, Options{}, viaNetHTTP(sayOK))
	first, kept := s.idle(), 1
	for range maxConnections - 1 {
		if expectCode(t, s.send(""), start+"\r\n", 200) {
			kept++
		}
	}
	if want := maxConnections * 4 / 5; kept != want {
		t.Errorf("%d connections were kept alive, want %d", kept, want)
	}
	s.flood(maxConnections/10, start)
	if !expectCode(t, first, start+"\r\n", 200) {
		t.Error("the first lost its place to later ones")
	}
}

func TestALongLivedConnectionIsNotLimitedByItsPast(t *testing.T) {
	conn := serve(t, Options{}, viaNetHTTP(sayOK)).send("")
	for range 200 {
		expectCode(t, conn, start+"X: "+strings.Repeat("x", 10<<10)+"\r\n\r\n", 200)
	}
}

func TestPipelinedRequestsAreAllAnswered(t *testing.T) {
	const n = 200
	replies, err := io.ReadAll(serve(t, Options{}, viaBoth(sayOK)).send(strings.Repeat(start+"\r\n", n-1) + closing))
	if got := strings.Count(string(replies), "200 OK"); got != n || err != nil {
		t.Errorf("%d of %d were answered: %v", got, n, err)
	}
}

func TestHeaderLinesAreLimited(t *testing.T) {
	s := serve(t, Options{HTTP2: true}, viaBoth(sayOK))
	for _, first := range []string{"GET / HTTP/1.0\r\n", "PRI * HTTP/1.0\n"} { // the second begins as HTTP/2 does
		for lines, want := range map[int]int{maxHeaderLines: 200, maxHeaderLines + 1: 431, 3000: 431} {
			expectCode(t, s.send(""), first+strings.Repeat("a:\n", lines-1)+"\r\n", want)
		}
	}
}

func TestAReplyDoesNotWaitForABody(t *testing.T) {
	s := serve(t, Options{}, viaBoth(sayOK))
	for _, header := range []string{"Content-Length: 2", "Transfer-Encoding: chunked"} {
		conn := s.send("")
		if expectCode(t, conn, start+header+"\r\n\r\n", 200) {
			t.Errorf("with %s, the connection is kept alive", header)
		}
	}
	if expectCode(t, s.send(""), start+"Content-Length: 2\r\n\r\nab", 200) {
		t.Error("after a whole body, the connection is kept alive")
	}
}

// net/http reads 4 KiB at a time, so it closes with some of this unread.
func TestALastReplySurvivesUnreadBytes(t *testing.T) {
	expectCode(t, serve(t, Options{}, viaBoth(sayOK)).send(""), closing+strings.Repeat("\n", 8<<10), 200)
}

func TestRefusedCallersLeaveNoGoroutinesOutsideTheTable(t *testing.T) {
	s := serve(t, Options{}, viaNetHTTP(sayOK))
	for range 3 * maxConnections {
		conn := s.send("")
		expectCode(t, conn, start+"Content-Length: 999999\r\n\r\n", 200)
		expectClosed(t, conn)
	}
	// An evicted connection's goroutine may have yet to run, but it must not be asleep.
	if asleep := goroutinesIn("time.Sleep"); asleep > 0 {
		t.Errorf("%d goroutines are asleep", asleep)
	}
}

func TestAHandlersPanicEndsOnlyItsConnection(t *testing.T) {
	s := serve(t, Options{}, viaBoth(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/panic" {
			panic("a bug")
		}
		sayOK(w, r)
	}))
	expectClosed(t, s.send("GET /panic HTTP/1.0\r\n\r\n"))
	expectCode(t, s.send(""), closing, 200)
}
