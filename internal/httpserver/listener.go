package httpserver

import (
	"container/list"
	"errors"
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

const (
	// acceptPause is the wait after a failed accept. net/http's own grows to a second, a probe's whole timeout.
	acceptPause = 5 * time.Millisecond
	// minLife protects a new connection while descriptors are short. Linux fails an accept for want of one even
	// when nobody is waiting, and that must not cost the connection that was accepted just before.
	minLife = 100 * time.Millisecond
)

// evictingListener holds at most limit connections. A new one evicts the oldest: if it waited for a free place,
// idle callers could keep kubelet out.
type evictingListener struct {
	net.Listener
	limit, wantSpares int

	mu     sync.Mutex
	open   list.List // of *conn, oldest first
	spares []*os.File
	// lastShort is when descriptors last ran out.
	lastShort time.Time
	closed    bool
}

func newEvictingListener(inner net.Listener, limit, spares int) *evictingListener {
	l := &evictingListener{Listener: inner, limit: limit, wantSpares: spares}
	l.restock(time.Now())
	return l
}

// Accept fails only when the listener is closed.
func (l *evictingListener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		switch {
		case err == nil:
			return l.admit(accepted), nil
		case errors.Is(err, net.ErrClosed):
			return nil, err
		case (errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)) && l.freeDescriptor():
		default:
			time.Sleep(acceptPause)
		}
	}
}

func (l *evictingListener) admit(accepted net.Conn) *conn {
	c := &conn{Conn: accepted, listener: l, accepted: time.Now()}
	l.mu.Lock()
	c.place = l.open.PushBack(c)
	full := l.open.Len() > l.limit
	l.restock(c.accepted)
	l.mu.Unlock()

	if full {
		// Let connections that have a request be answered first. On one thread, a flood could otherwise be
		// accepted in one go and evict a probe before its goroutine has run.
		runtime.Gosched()
		l.evictOldest(l.limit, 0)
	}
	return c
}

// evictOldest closes the oldest connection, if more than keep are open and it has reached minAge.
func (l *evictingListener) evictOldest(keep int, minAge time.Duration) bool {
	l.mu.Lock()
	var oldest *conn
	if l.open.Len() > keep {
		oldest, _ = l.open.Front().Value.(*conn)
	}
	l.mu.Unlock()
	if oldest == nil || time.Since(oldest.accepted) < minAge {
		return false
	}
	_ = oldest.Close()
	return true
}

// freeDescriptor gives up a spare, or else a connection.
func (l *evictingListener) freeDescriptor() bool {
	l.mu.Lock()
	l.lastShort = time.Now()
	if last := len(l.spares) - 1; last >= 0 {
		defer l.mu.Unlock()
		_ = l.spares[last].Close()
		l.spares = l.spares[:last]
		return true
	}
	l.mu.Unlock()
	return l.evictOldest(0, minLife)
}

// restock takes spares back, once descriptors have been plentiful for a while. The caller holds mu.
func (l *evictingListener) restock(now time.Time) {
	for len(l.spares) < l.wantSpares && !l.closed && now.Sub(l.lastShort) > time.Minute {
		spare, err := os.Open(os.DevNull)
		if err != nil {
			l.lastShort = now
			return
		}
		l.spares = append(l.spares, spare)
	}
}

func (l *evictingListener) Close() error {
	l.mu.Lock()
	for _, spare := range l.spares {
		_ = spare.Close()
	}
	l.spares, l.closed = nil, true
	l.mu.Unlock()
	return l.Listener.Close()
}

type conn struct {
	net.Conn
	listener *evictingListener
	place    *list.Element
	accepted time.Time
}

func (c *conn) Close() error {
	c.listener.mu.Lock()
	c.listener.open.Remove(c.place) // does nothing the second time
	c.listener.mu.Unlock()
	return c.Conn.Close()
}

// CloseWrite lets net/http send a 431 whole before it closes on the unread rest of the request.
func (c *conn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}
