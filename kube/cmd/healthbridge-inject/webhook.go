package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"go.uber.org/zap"
	"k8s.io/client-go/rest"

	"github.com/healthbridge/healthbridge/internal/credfile"
	"github.com/healthbridge/healthbridge/internal/logging"
	"github.com/healthbridge/healthbridge/internal/version"
	"github.com/healthbridge/healthbridge/kube/internal/injector/around/mirror"
	"github.com/healthbridge/healthbridge/kube/internal/injector/plan"
	"github.com/healthbridge/healthbridge/kube/internal/injector/podspec"
	"github.com/healthbridge/healthbridge/kube/internal/injector/webhook"
)

const webhookUsage = `Inject the healthbridge sidecar into pods, as a mutating admission webhook.

Usage:
  healthbridge-inject webhook --image IMAGE --tls-cert PATH --tls-key PATH [flags]

It serves POST /mutate, GET /healthz and GET /metrics over HTTPS. The chart in deploy/helm installs it.
It exits 0 on a signal, 2 for bad flags or an unreadable certificate, and 1 if it cannot listen.
`

func runWebhook(ctx context.Context, args []string, p process) int {
	cert, key := credfile.File{Flag: "--tls-cert"}, credfile.File{Flag: "--tls-key"}
	options := plan.DefaultOptions(version.String())
	fs := newFlags()
	listen := fs.String("listen", ":8443", "the `ADDRESS` to serve on")
	fs.StringVar(&cert.Path, "tls-cert", "", "the `PATH` of the serving certificate, which may be replaced at any time")
	fs.StringVar(&key.Path, "tls-key", "", "the `PATH` of its key")
	drain := fs.Duration("drain", 5*time.Second, "after a signal, go on serving for this `DURATION`")
	verbose := fs.BoolP("verbose", "v", false, "also log the pods that need no change")
	readCluster := fs.Bool("limit-ranges", true, "read LimitRanges, Namespaces, NetworkPolicies and autoscalers from the API server; this works only when the webhook runs as a pod")
	accountDir := fs.String("service-account-dir", podspec.ServiceAccountDir, "the `PATH` of the folder with the service account's token and ca.crt, which --limit-ranges needs")
	options.AddFlags(fs)
	if code, done := p.parse(fs, args, webhookUsage); done {
		return code
	}
	switch err := options.Validate(); {
	case err != nil:
		return p.fail(exitUsage, err)
	case fs.NArg() > 0:
		return p.fail(exitUsage, fmt.Errorf("unexpected argument %q; the webhook takes only flags", fs.Arg(0)))
	case cert.Path == "" || key.Path == "":
		return p.fail(exitUsage, errors.New("the API server calls webhooks over HTTPS only; give --tls-cert and --tls-key"))
	}
	if err := options.RequireImage(); err != nil {
		return p.fail(exitUsage, err)
	}

	level := zap.InfoLevel
	if *verbose {
		level = zap.DebugLevel
	}
	log, flush := logging.New(p.stderr, level, logging.IsTerminal(p.stderr))
	defer flush()
	server := webhook.Server{Certificate: credfile.KeyPair(cert, key, log), Drain: *drain, Log: log}
	if _, err := server.Certificate.Get(); err != nil {
		return p.fail(exitUsage, err)
	}

	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	if p.getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(webhook.MemoryTarget)
	}
	config := webhook.Config{Options: options, Certificate: server.Certificate, Log: log}
	if host := p.getenv("KUBERNETES_SERVICE_HOST"); host != "" && *readCluster {
		client, err := mirror.NewClient(net.JoinHostPort(host, p.getenv("KUBERNETES_SERVICE_PORT")), *accountDir)
		if err == nil {
			cluster, stopMirror := startMirror(ctx, client, log)
			defer stopMirror()
			config.Surroundings = cluster.Of
		} else {
			log.Warn("cannot read the cluster, so pods are planned without what is around them", zap.Error(err),
				zap.String("fix", "mount the service account's token, or pass --limit-ranges=false"))
		}
	}
	server.Handler = webhook.Handler(config)

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", *listen)
	if err != nil {
		return p.fail(exitFailed, fmt.Errorf("%w; choose another address with --listen", err))
	}
	go webhook.WatchExpiry(ctx, server.Certificate, log)
	if err := server.Serve(ctx, listener); err != nil {
		return p.fail(exitFailed, err)
	}
	return exitOK
}

// startMirror keeps a mirror of the cluster current until stop is called, which is after the drain. It waits for the
// first lists, so that a new replica does not take pods before it knows what is around them.
func startMirror(ctx context.Context, client rest.Interface, log *zap.Logger) (_ *mirror.Mirror, stop func()) {
	// The chart's liveness probe can restart a replica that has not listened for 20 s.
	const startWait = 15 * time.Second
	cluster := mirror.New(client, log)
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	go cluster.Run(watching)
	select {
	case <-cluster.Tried():
	case <-ctx.Done():
	case <-time.After(startWait):
		log.Warn("starting before the API server has listed what is around pods")
	}
	return cluster, stop
}
