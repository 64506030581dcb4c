package main

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/healthbridge/healthbridge/bridge"
	"github.com/healthbridge/healthbridge/internal/sidecar/systemd"
	"github.com/healthbridge/healthbridge/internal/sidecar/target"
)

// handOver leaves the verdicts for the process that systemd starts next.
func handOver(b *bridge.Bridge, log *zap.Logger) {
	if err := systemd.HandOver(b.Status()); err != nil {
		log.Warn("cannot leave the verdicts for the next process, which may fail a check before its first poll ends", zap.Error(err))
	}
}

// resume takes up the verdicts that the last process left, and says whether there were any.
func resume(b *bridge.Bridge, log *zap.Logger) bool {
	previous, ok := systemd.TakeOver(time.Now())
	if ok {
		b.Resume(previous)
		log.Info("answering as the last process did until the first polls end", zap.Bool("ready", previous.Ready))
	}
	return ok
}

func awaitIdentity(ctx context.Context, targets *target.Builder) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	targets.AwaitIdentity(ctx)
}

// awaitFirstResults is for a process that has the port of one that left no verdicts. Callers have been waiting since
// that one ended, and would rather wait on than be told that there is no result.
func awaitFirstResults(b *bridge.Bridge) {
	unpolled := func(c bridge.CheckStatus) bool { return len(c.History) == 0 }
	for start := time.Now(); slices.ContainsFunc(b.Status().Checks, unpolled) && time.Since(start) < bridge.DefaultTimeout; {
		time.Sleep(5 * time.Millisecond)
	}
}
