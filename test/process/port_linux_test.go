package process_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/healthbridge/healthbridge/internal/testing/proc"
	"github.com/healthbridge/healthbridge/internal/testing/server"
)

// quiet returns a bridge that has seen its app serve, and that opens and closes no descriptor unless it is asked.
func quiet(t *testing.T, flags ...string) *proc.Bridge {
	t.Helper()
	b := proc.StartBridge(t, append(flags, "--addr", server.Start(t, server.Options{}).Addr, "--interval=1h", "--timeout=20s")...)
	b.AwaitLog(`"state":"serving"`)
	b.Is("/ping", 200)
	return b
}

// leaveNoDescriptor lowers the bridge's limit to the lowest number that it has free.
func leaveNoDescriptor(t *testing.T, b *proc.Bridge) {
	t.Helper()
	for n := 0; ; n++ {
		if _, err := os.Lstat(fmt.Sprintf("/proc/%d/fd/%d", b.PID(), n)); err != nil {
			limitDescriptors(t, b, n)
			return
		}
	}
}

// There is no caller to evict, so only a spare descriptor can answer.
func TestProbesAreAnsweredWithNoDescriptorFree(t *testing.T) {
	t.Parallel()
	b := quiet(t)
	leaveNoDescriptor(t, b)
	for range 20 {
		b.Is("/livez?strict", 200)
	}
	b.Is("/status", 200) // through net/http
}

// These callers have had an answer, so no timeout would free their descriptors for minutes.
func TestIdleCallersCannotKeepTheSpareDescriptors(t *testing.T) {
	t.Parallel()
	b := quiet(t)
	leaveNoDescriptor(t, b)
	for i := range 20 {
		if got := codeOf(t, send(t, b.Addr, "HEAD /livez HTTP/1.1\r\nHost: a\r\n\r\n")); got != 200 {
			t.Fatalf("caller %d got %d", i, got)
		}
	}
}
