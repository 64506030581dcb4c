// Package registry runs a real image registry on loopback, and publishes the checkout to it.
package registry

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/healthbridge/healthbridge/internal/testing/proc"
	"github.com/healthbridge/healthbridge/internal/testing/server"
)

// Start runs an empty registry until the test ends, and returns its address.
func Start(tb testing.TB) string {
	tb.Helper()
	addr, dir := server.FreeAddr(tb), tb.TempDir()
	config := filepath.Join(dir, "config.yaml")
	text := fmt.Sprintf("{version: 0.1, http: {addr: %q}, storage: {filesystem: {rootdirectory: %q}}}", addr, dir)
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	proc.Start(tb, proc.Command("docker-registry", "serve", config)).AwaitPort(addr)
	return addr
}

// Command returns a command that has none of this user's registry logins, and that fails the test if it tries to reach
// anything beyond loopback. Words such as NAME=value before the program are its variables.
func Command(tb testing.TB, words ...string) *exec.Cmd {
	tb.Helper()
	// Go programs send all but loopback's traffic to their proxy, and this one passes nothing on.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tb.Errorf("%q tried to reach %s", words, r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	tb.Cleanup(proxy.Close)
	empty := tb.TempDir()
	if err := os.WriteFile(filepath.Join(empty, "config.json"), []byte("{}"), 0o600); err != nil {
		tb.Fatal(err)
	}
	env := []string{"HTTP_PROXY=" + proxy.URL, "HTTPS_PROXY=" + proxy.URL, "DOCKER_CONFIG=" + empty, "HELM_CONFIG_HOME=" + empty, "HELM_CACHE_HOME=" + empty}
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOPATH", "GOTOOLCHAIN", "TOOLS"} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return proc.Command(append(env, words...)...)
}

// Publish runs `make publish` to its end, with settings such as VERSION=v1.2.3.
func Publish(tb testing.TB, settings ...string) *proc.Process {
	tb.Helper()
	p := proc.Start(tb, Command(tb, append([]string{"make", "-s", "-C", proc.Root, "publish"}, settings...)...))
	p.Code()
	return p
}
