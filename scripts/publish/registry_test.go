package main

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

// plainRegistry stands in for the network. It is an empty registry that does not speak HTTPS.
type plainRegistry struct{ asked atomic.Bool }

func (p *plainRegistry) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == "https" {
		return nil, errors.New("no TLS here")
	}
	p.asked.Store(true)
	code := http.StatusNotFound
	if request.URL.Path == "/v2/" {
		code = http.StatusOK
	}
	return &http.Response{StatusCode: code, Body: http.NoBody, Request: request}, nil
}

func TestPlainHTTPIsOnlyForLoopback(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	for host, allowed := range map[string]bool{
		"localhost:5000": true, "127.0.0.1:5000": true, "127.0.0.2": true, "[::1]:5000": true,
		"10.1.2.3:5000": false, "192.168.1.2": false, "registry.local": false, "127.0.0.1.example": false, "registry.example": false,
	} {
		r, err := newRegistry(host + "/team")
		if err != nil {
			t.Fatal(err)
		}
		network := new(plainRegistry)
		r.transport = network
		if _, err := r.lookUp(t.Context(), r.prefix+"/healthbridge:v1"); (err == nil) != allowed || network.asked.Load() != allowed {
			t.Errorf("%s was asked in plain HTTP: %v, with the error %v", host, network.asked.Load(), err)
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for name, values := range map[string][]string{
		"REGISTRY":      {"", "team", "team/tools", "https://registry.example/team", "registry.example/Team", "registry.example/team:v1", "registry.example/a b"},
		"VERSION":       {"", "1.2.3", "v1.2", "v1.2.3+build", "v01.2.3", "latest"},
		"ARCHITECTURES": {" "},
	} {
		for _, value := range values {
			env := map[string]string{"REGISTRY": "registry.example/team/", "VERSION": "v1.2.3-rc.1", "ARCHITECTURES": "amd64", name: value}
			_, err := readRelease(t.Context(), func(name string) string { return env[name] }, t.Output())
			if err == nil || !strings.HasPrefix(err.Error(), name+" is ") {
				t.Errorf("%s=%s: got %v", name, value, err)
			}
		}
	}
}
