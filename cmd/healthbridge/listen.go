package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"

	"go.uber.org/zap"

	"github.com/healthbridge/healthbridge/internal/config"
	"github.com/healthbridge/healthbridge/internal/sidecar/httpserver"
)

// listen binds the port that the --listen flags describe, or takes over the socket that systemd has stored for it.
func listen(ctx context.Context, settings config.Bridge, stored *os.File, https *tls.Config, log *zap.Logger) (*httpserver.Server, error) {
	options := httpserver.Options{
		TLS:              https,
		HTTP2:            settings.ListenHTTP2,
		MaxConnections:   settings.MaxConnections,
		SpareDescriptors: len(settings.Checks) + 4,
		Inherited:        stored,
		Log:              log,
	}
	for _, check := range settings.Checks {
		options.CheckNames = append(options.CheckNames, check.Name)
		options.LongestWait = max(options.LongestWait, check.ConfirmTimeout)
	}
	server, err := httpserver.Listen(ctx, settings.Listen, options)
	if err != nil {
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err
		}
		return nil, fmt.Errorf("cannot listen on %s: %w; choose another address with --listen", settings.Listen, err)
	}
	return server, nil
}

// listenerTLS returns nil for plain HTTP.
func listenerTLS(ctx context.Context, settings config.Bridge, log *zap.Logger) (*tls.Config, error) {
	if settings.ListenTLS.Cert == "" {
		return nil, nil
	}
	https, err := httpserver.ReloadingTLS(ctx, httpserver.TLSFiles(settings.ListenTLS), log)
	if err != nil && settings.WaitForCredentials {
		log.Warn("refusing HTTPS until the listener's files can be read", zap.Error(err))
		return https, nil
	}
	return https, err
}
