package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
)

type mode string

const (
	serving    mode = "serving"
	notServing mode = "not-serving"
	slow       mode = "slow"    // SERVING, but too late for grpc_health_probe's default of a second
	hung       mode = "hung"    // no answer at all
	stopped    mode = "stopped" // the app exits
	crashed    mode = "crashed" // it exits with no GOAWAY
)

// delayedHealth is grpc-go's health server, which is all that a real app needs, with a delay in front.
type delayedHealth struct {
	*health.Server
	services []string
	latency  time.Duration // unless it is slow or hung
	delay    atomic.Int64
}

func newDelayedHealth(services []string, latency time.Duration) *delayedHealth {
	h := &delayedHealth{Server: health.NewServer(), services: append(services, ""), latency: latency}
	_ = h.set(serving)
	return h
}

func (h *delayedHealth) set(m mode) error {
	answer, delay := healthpb.HealthCheckResponse_SERVING, h.latency
	switch m {
	case serving:
	case notServing:
		answer = healthpb.HealthCheckResponse_NOT_SERVING
	case slow:
		delay = 1500 * time.Millisecond
	case hung:
		delay = 24 * time.Hour
	default:
		return fmt.Errorf("no mode %q; use %s, %s, %s, %s, %s or %s", m, serving, notServing, slow, hung, stopped, crashed)
	}
	h.delay.Store(int64(delay))
	for _, service := range h.services {
		h.SetServingStatus(service, answer)
	}
	return nil
}

func (h *delayedHealth) Check(ctx context.Context, request *healthpb.HealthCheckRequest) (*healthpb.HealthCheckResponse, error) {
	select {
	case <-time.After(time.Duration(h.delay.Load())):
		return h.Server.Check(ctx, request)
	case <-ctx.Done():
		return nil, status.FromContextError(ctx.Err()).Err()
	}
}
