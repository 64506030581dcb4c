package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/healthbridge/healthbridge/bridge"
	"github.com/healthbridge/healthbridge/internal/config"
	"github.com/healthbridge/healthbridge/internal/logging"
	"github.com/healthbridge/healthbridge/internal/sidecar/drain"
	"github.com/healthbridge/healthbridge/internal/sidecar/systemd"
	"github.com/healthbridge/healthbridge/internal/sidecar/target"
	"github.com/healthbridge/healthbridge/internal/version"
)

func runBridge(args []string, p process) int {
	settings, err := config.ParseBridge(args, p.getenv)
	if err != nil {
		return p.refuse(err, bridgeHelp)
	}
	if settings.ListenHTTP2 {
		tuneForHTTP2(p.getenv)
	}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGTERM, os.Interrupt)
	// The end of whatever reads stderr must not end the bridge, nor must a request to reload what reloads anyway.
	signal.Ignore(syscall.SIGPIPE, syscall.SIGHUP)

	log, flush := logging.New(p.stderr, settings.LogLevel.Zap(), settings.LogFormat.Console(logging.IsTerminal(p.stderr)))
	defer flush()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	targets := target.NewBuilder(p.getenv, log)
	defer targets.Close()
	notifier := systemd.NewNotifier()

	checks := bindChecks(settings, targets)
	b, err := bridge.New(bridge.Config{
		Checks:           checks,
		FailureThreshold: settings.FailureThreshold,
		SuccessThreshold: settings.SuccessThreshold,
		Logger:           log,
		OnChange:         notifier.Changed,
		Version:          version.String(),
	})
	if err != nil {
		return p.fail(exitUsage, err)
	}

	// Reading files can take a second or two on a hung mount, and a signal must not wait for that.
	draining := drain.NewSwitch(func(on bool) { b.SetDraining(on); notifier.Changed() }, log)
	var https *tls.Config
	select {
	case <-inBackground(func() {
		if https, err = readCredentials(ctx, settings, checks, log); err == nil && settings.DrainFile != "" {
			draining.Follow(ctx, settings.DrainFile, shortestInterval(checks))
		}
	}):
	case sig := <-signals:
		log.Info("stopping", zap.Stringer("signal", sig))
		return exitOK
	}
	if err != nil {
		return p.fail(exitUsage, err)
	}
	stored := systemd.StoredSocket(settings.Listen)
	server, err := listen(ctx, settings, stored, https, log)
	if err != nil {
		return p.fail(exitFailed, err)
	}
	if stored == nil {
		systemd.StoreSocket(settings.Listen, server.Socket())
	}
	logStart(log, settings, server.Addr())
	go func() { // in the background, since it looks at a folder whose mount may hang
		for _, warning := range warnings(args, settings, p) {
			log.Warn(warning)
		}
	}()

	resumed := resume(b, log)
	var running sync.WaitGroup
	running.Go(func() {
		if resumed { // a poll would say "unknown" at once, in place of the answer that was handed over
			awaitIdentity(ctx, targets)
		}
		b.Run(ctx)
	})
	running.Go(func() { notifier.Run(ctx, b) })
	if stored != nil && !resumed {
		awaitFirstResults(b)
	}

	// The port closes before the polls stop, so that its last callers get a verdict and not "unknown".
	serving, stopServing := context.WithCancel(ctx)
	var reloading atomic.Bool
	go func() {
		defer stopServing()
		sig := <-signals
		reloading.Store(sig == os.Interrupt) // the unit's reload command sends it
		notifier.Stopping()
		if sig == syscall.SIGTERM {
			draining.Stop()
		}
		waitOutDrain(ctx, sig, signals, settings, checks, log)
	}()
	err = server.Serve(serving, b)
	if reloading.Load() {
		handOver(b, log)
	}
	stop()
	if err != nil {
		return p.fail(exitFailed, fmt.Errorf("cannot serve on %s: %w", server.Addr(), err))
	}
	select {
	case <-inBackground(running.Wait):
	case <-time.After(time.Second): // the last message to systemd blocks if its socket is full
	}
	return exitOK
}

func logStart(log *zap.Logger, settings config.Bridge, addr net.Addr) {
	log.Info("listening", zap.String("addr", addr.String()), zap.Bool("tls", settings.ListenTLS.Cert != ""),
		zap.Int("checks", len(settings.Checks)), zap.String("version", version.String()))
	for _, c := range settings.Checks {
		log.Debug("check", zap.String("check", c.Name), zap.String("addr", c.Addr.String()), zap.String("service", c.Service),
			zap.Duration("interval", c.Interval), zap.Duration("timeout", c.Timeout), zap.Bool("watch", c.Watch),
			zap.Bool("tls", c.TLS.Enabled), zap.Bool("spiffe", c.SPIFFE), zap.Bool("alts", c.ALTS))
	}
}

func shortestInterval(checks []bridge.Check) time.Duration {
	shortest := checks[0].Interval
	for _, check := range checks {
		shortest = min(shortest, check.Interval)
	}
	return shortest
}

// inBackground runs work, and closes the channel when it returns.
func inBackground(work func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return done
}
