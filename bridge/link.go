package bridge

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// process stands for one run of the server, as far as its connections show. A connection reaches the same one if it
// was made while the last was open, or at once on its GOAWAY.
type process struct {
	// gone is closed by any other break, after which something else may answer at the address.
	gone chan struct{}
}

func (p *process) isGone() bool {
	select {
	case <-p.gone:
		return true
	default:
		return false
	}
}

// sharedConn is a connection that closes when its link and every RPC have released it.
type sharedConn struct {
	*Conn
	process *process
	// replaceAt is the time from which a poll needs a new one. Its link's mu guards it.
	replaceAt time.Time
	holders   atomic.Int32
	watched   atomic.Bool
	// quiet says that the server has nothing more to send: the connection is plaintext, and every RPC was answered.
	quiet atomic.Bool
}

func (c *sharedConn) release() {
	if c.holders.Add(-1) == 0 {
		if c.quiet.Load() && !c.watched.Load() && !c.Lost() {
			c.socket.hangUp() // sending GOAWAY, and waiting for the server's FIN, would cost as much as a Check
		}
		c.Close()
	}
}

// link keeps one check connected, and knows whether that is still to the same process. It is safe for concurrent use.
type link struct {
	check  Check
	inputs *inputs
	// renewed gets a value when a GOAWAY has been followed by a new connection.
	renewed chan struct{}
	// running ends when the bridge stops.
	running   context.Context
	following sync.WaitGroup

	// turn is held by whoever may dial, and guards offered.
	turn    chan struct{}
	offered time.Time // when the client certificate that was last offered expires

	mu       sync.Mutex
	conn     *sharedConn // nil between connections
	process  *process
	fault    error // why conn has not been replaced, if it is past its age
	redials  budget
	retiring *process // the last to send a GOAWAY that still waits for its dial, or nil
}

func newLink(running context.Context, check Check) *link {
	return &link{
		check: check, inputs: newInputs(running, check.Target), running: running,
		renewed: make(chan struct{}, 1), turn: make(chan struct{}, 1),
		process: &process{gone: make(chan struct{})}, redials: budget{refill: freshFor},
	}
}

// dialDue says whether a poll that began at this time needs a new connection.
func (l *link) dialDue(began time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.conn == nil || l.conn.Lost() || !began.Before(l.conn.replaceAt)
}

// expire has the next poll replace the connection, as if that had reached its age.
func (l *link) expire() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil {
		l.conn.replaceAt = time.Time{}
	}
}

// acquire returns a connection for a poll that began at this time. The caller releases it.
func (l *link) acquire(ctx context.Context, began time.Time) (*sharedConn, *Error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, newError(LayerConnect, Timeout, fmt.Errorf("no connection to %s by the deadline: %w", l.check.Target.Addr, ctx.Err()))
	}

	if old := l.current(); old != nil && old.Lost() {
		l.drop(old)
	}
	var failure *Error
	if l.dialDue(began) {
		var conn *sharedConn
		if conn, failure = l.redial(ctx, began); failure == nil {
			return conn, nil
		}
		if failure.State != Unknown {
			return nil, failure
		}
	}
	// An old connection is kept if only a fault of the bridge's own prevents a new one.
	if conn := l.hold(failure); conn != nil {
		return conn, nil
	}
	if failure != nil {
		return nil, failure
	}
	return l.redial(ctx, began) // it was lost a moment ago
}

func (l *link) current() *sharedConn {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.conn
}

// hold returns the current connection, if there is one, and notes any fault that has kept it from being replaced.
func (l *link) hold(fault *Error) *sharedConn {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil {
		l.conn.holders.Add(1)
		if fault != nil {
			l.fault = fault
		}
	}
	return l.conn
}

// redial makes a new connection, and holds it for the caller. It keeps the old one until no fault of the bridge's
// own can prevent that, and no longer, since hundreds of checks that each held two would take a fifth more memory.
func (l *link) redial(ctx context.Context, began time.Time) (*sharedConn, *Error) {
	dialled, failure := l.inputs.dial(ctx, l.check.Target, l.offered, func() { l.drop(l.current()) })
	if failure != nil {
		return nil, failure
	}
	l.drop(l.current())
	l.offered = dialled.expiries.client

	l.mu.Lock()
	defer l.mu.Unlock()
	conn := &sharedConn{Conn: dialled, process: l.process, replaceAt: began.Add(l.check.MaxConnectionAge)}
	conn.holders.Store(2)
	conn.quiet.Store(l.check.Target.TLS == nil && l.check.Target.Credentials == nil)
	l.conn = conn
	l.following.Add(1)
	context.AfterFunc(conn.usable, func() {
		defer l.following.Done()
		l.follow(conn)
	})
	return conn, nil
}

// drop lets go of conn, and says whether it was the current one. If it has broken, its process is gone.
func (l *link) drop(conn *sharedConn) bool {
	l.mu.Lock()
	if conn == nil || conn != l.conn {
		l.mu.Unlock()
		return false
	}
	l.conn, l.fault = nil, nil
	if conn.Lost() && !conn.sawGoAway() {
		l.loseProcess()
	}
	l.mu.Unlock()
	conn.release()
	return true
}

// follow runs when conn has ended. After a GOAWAY it dials at once, whether or not a poll is running or allowed, so
// that a pass carries over and the next crash still breaks a connection.
func (l *link) follow(conn *sharedConn) {
	if !l.drop(conn) || !conn.sawGoAway() || !l.pace(conn.process) {
		return
	}
	l.inputs.refreshForDial(l.running)
	ctx, cancel := context.WithTimeout(l.running, l.check.Timeout)
	defer cancel()
	next, failure := l.acquire(ctx, time.Now())
	if failure != nil {
		l.disconnect()
		return
	}
	next.release()
	signal(l.renewed)
}

// pace holds back the dials to a server that retires over ten connections a second, and says whether to dial now.
// GOAWAYs that come during a pause share its dial.
func (l *link) pace(sender *process) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	shared := l.retiring != nil
	if l.retiring = sender; shared {
		return false
	}
	now := time.Now()
	pause := l.redials.take(now)
	l.mu.Unlock()
	waitUntil(l.running, nil, now.Add(pause))
	l.mu.Lock()
	sender, l.retiring = l.retiring, nil
	return l.running.Err() == nil && !sender.isGone()
}

// disconnect drops the connection with no other to follow it.
func (l *link) disconnect() {
	l.mu.Lock()
	conn := l.conn
	l.conn, l.fault = nil, nil
	l.loseProcess()
	l.mu.Unlock()
	if conn != nil {
		conn.release()
	}
}

// loseProcess is called with mu held.
func (l *link) loseProcess() {
	close(l.process.gone)
	l.process = &process{gone: make(chan struct{})}
}

// trouble says why the connection or one of its inputs is out of date, or returns nil.
func (l *link) trouble() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fault != nil {
		return l.fault
	}
	return l.inputs.trouble()
}

// close is called once running has ended, and every poll.
func (l *link) close() {
	l.turn <- struct{}{} // for good, so that nothing dials again
	l.disconnect()
	l.following.Wait()
}
