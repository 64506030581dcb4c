// App is a gRPC server whose health can be flipped, slowed and hung, for trying healthbridge out.
//
//	app [flags]                        serve
//	app [-control ADDR] set MODE       tell a running app to be serving, not-serving, slow, hung, stopped or crashed
//	app [-addr ADDR] check [SERVICE]   exit 0 if a running app says SERVING, in plaintext
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
)

type options struct {
	addr, control, services        string
	cert, key, clientCA            string
	header, needs                  string
	busy                           int
	exitAfter, warmUp, listenAfter time.Duration
	latency, maxIdle               time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.addr, "addr", ":50051", "where to serve gRPC: host:port or unix:PATH")
	flag.StringVar(&o.control, "control", "127.0.0.1:50052", "where to listen for the set command: host:port or unix:PATH; empty for nowhere")
	flag.StringVar(&o.services, "services", "", `services to register besides "", with commas between`)
	flag.StringVar(&o.cert, "tls-cert", "", "serve TLS with this certificate")
	flag.StringVar(&o.key, "tls-key", "", "its key")
	flag.StringVar(&o.clientCA, "tls-client-ca", "", "require client certificates from this CA")
	flag.IntVar(&o.busy, "busy", 0, "busy loops to run, to starve whatever shares the CPU limit")
	flag.DurationVar(&o.exitAfter, "exit-after", 0, "stop after this long, as a Job would")
	flag.DurationVar(&o.warmUp, "warm-up", 0, "say NOT_SERVING for this long after starting")
	flag.DurationVar(&o.listenAfter, "listen-after", 0, "wait this long before listening, as a slow start would")
	flag.DurationVar(&o.latency, "latency", 0, "take this long over each Check")
	flag.DurationVar(&o.maxIdle, "max-idle", 0, "send GOAWAY on a connection that has been idle this long")
	flag.StringVar(&o.header, "require-header", "", "refuse a Check unless a header starts like this, given as 'name: value'")
	flag.StringVar(&o.needs, "require-file", "", "exit unless this file can be read")
	flag.Parse()

	err := errors.New("usage: app [flags], app [-control ADDR] set MODE, or app [-addr ADDR] check [SERVICE]")
	switch {
	case flag.NArg() == 0:
		err = serve(o)
	case flag.NArg() == 2 && flag.Arg(0) == "set":
		err = setMode(o.control, mode(flag.Arg(1)))
	case flag.NArg() <= 2 && flag.Arg(0) == "check":
		err = check(o.addr, flag.Arg(1))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func serve(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	if o.exitAfter > 0 {
		time.AfterFunc(o.exitAfter, stop)
	}
	security, err := serverOptions(o)
	if err != nil {
		return err
	}
	if o.needs != "" {
		if _, err := os.ReadFile(o.needs); err != nil {
			return err
		}
	}
	select {
	case <-time.After(o.listenAfter):
	case <-ctx.Done():
		return nil
	}
	health := newDelayedHealth(strings.Split(o.services, ","), o.latency)
	if o.warmUp > 0 {
		_ = health.set(notServing)
		time.AfterFunc(o.warmUp, func() { _ = health.set(serving) })
	}
	server := grpc.NewServer(append(security, requireHeader(o.header), grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: o.maxIdle}))...)
	healthpb.RegisterHealthServer(server, health)

	if o.control != "" {
		control, err := listen(o.control)
		if err != nil {
			return err
		}
		defer control.Close()
		go serveControl(control, health, stop)
	}
	listener, err := listen(o.addr)
	if err != nil {
		return err
	}
	log.Printf("serving gRPC on %s", listener.Addr())
	for range o.busy {
		go func() {
			for ctx.Err() == nil { // spins on purpose
				continue
			}
		}()
	}

	context.AfterFunc(ctx, func() {
		time.AfterFunc(time.Second, server.Stop) // a hung Check would hold a graceful stop for ever
		server.GracefulStop()
	})
	return server.Serve(listener)
}

func serverOptions(o options) ([]grpc.ServerOption, error) {
	if o.cert == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(o.cert, o.key)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}}
	if o.clientCA != "" {
		bundle, err := os.ReadFile(o.clientCA)
		if err != nil {
			return nil, err
		}
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		if !config.ClientCAs.AppendCertsFromPEM(bundle) {
			return nil, fmt.Errorf("-tls-client-ca %q holds no certificate", o.clientCA)
		}
	}
	return []grpc.ServerOption{grpc.Creds(credentials.NewTLS(config))}, nil
}

func splitAddr(addr string) (network, address string) {
	if path, ok := strings.CutPrefix(addr, "unix:"); ok {
		return "unix", strings.TrimPrefix(path, "//")
	}
	return "tcp", addr
}

func listen(addr string) (net.Listener, error) {
	network, address := splitAddr(addr)
	if info, err := os.Lstat(address); network == "unix" && err == nil && info.Mode().Type() == os.ModeSocket {
		_ = os.Remove(address) // left by a run that was killed
	}
	return net.Listen(network, address)
}
