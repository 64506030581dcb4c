package bridge

import (
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// watchPace is how fast a server that floods the stream is read. Flow control holds back the rest.
const watchPace = 5 * time.Millisecond

// watcher holds one check's Watch stream, on whichever connection is current.
type watcher struct {
	service string
	log     *zap.Logger
	// changed gets a value when the stream's status differs from the last one seen.
	changed chan struct{}

	// unimplemented is set when the server has no Watch. Python's servers log a traceback each time they are asked.
	unimplemented atomic.Bool
}

// ensure opens at most one stream on each connection. last is what a Check has just said. The stream ends as soon as
// the connection is retired, since it would block the app's graceful stop.
func (w *watcher) ensure(conn *sharedConn, headers metadata.MD, last servingStatus) {
	if w.unimplemented.Load() || conn.watched.Swap(true) {
		return
	}
	conn.background.Go(func() {
		if err := w.follow(conn.Conn, headers, last); status.Code(err) == codes.Unimplemented {
			w.unimplemented.Store(true)
			w.log.Warn("the server has no Watch, so changes show at the next poll; --watch can be removed")
		}
	})
}

// serverAway has Watch tried again, since the server that comes back may be a newer one.
func (w *watcher) serverAway() { w.unimplemented.Store(false) }

func (w *watcher) follow(conn *Conn, headers metadata.MD, last servingStatus) error {
	ctx := metadata.NewOutgoingContext(conn.usable, headers)
	stream, err := healthpb.NewHealthClient(conn.channel).Watch(ctx, &healthpb.HealthCheckRequest{Service: w.service})
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		reply, err := stream.Recv()
		if err != nil {
			return err
		}
		if reply.GetStatus() != last {
			last = reply.GetStatus()
			signal(w.changed)
		}
		time.Sleep(watchPace)
	}
	return ctx.Err()
}
