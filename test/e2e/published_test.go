//go:build e2e

package e2e_test

import (
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/healthbridge/healthbridge/internal/testing/proc"
	"github.com/healthbridge/healthbridge/internal/testing/registry"
)

func TestThePublishedChartInstallsWithNoValues(t *testing.T) {
	t.Parallel()
	home, shop := newNamespace(t, restricted), newNamespace(t, optIn)
	if !nodeIsThisMachine(home) {
		t.Skip("NOT RUN: the node is another machine or a container, so it cannot pull from a registry on this one's loopback")
	}
	place := registry.Start(t) + "/team"
	pinned := strings.Fields(registry.Publish(t, "REGISTRY="+place, "VERSION=v1.2.3", "ARCHITECTURES="+runtime.GOARCH).Expect(0).Stdout.String())

	awaitTurnToInstall(t)
	proc.Run(t, "helm", "install", "healthbridge", "oci://"+place+"/charts/healthbridge", "--version=1.2.3", "--plain-http",
		"-n", home.name, "--wait", "--timeout=170s").Expect(0)
	t.Cleanup(func() { pipe(t, "", "helm", "uninstall", "healthbridge", "-n", home.name) })

	plain := manifest(t, "testdata/plain.yaml")
	shop.await("whether the webhook is called", func() bool { return len(shop.admitted(plain).Spec.InitContainers) > 0 })
	shop.apply(plain)
	got := shop.awaitReady(1)[0].get().Spec
	if len(got.InitContainers) != 1 || got.InitContainers[0].Image != pinned[0] || got.Containers[0].ReadinessProbe.HTTPGet == nil {
		t.Errorf("want the sidecar %s in %+v", pinned[0], got)
	}
}

func nodeIsThisMachine(ns namespace) bool {
	ns.tb.Helper()
	node := ns.kubectl("get", "nodes", "-o", `jsonpath={.items[0].status.addresses[?(@.type=="InternalIP")].address}`)
	own, err := net.InterfaceAddrs()
	if err != nil {
		ns.tb.Fatal(err)
	}
	return slices.ContainsFunc(own, func(addr net.Addr) bool {
		ip, _, _ := strings.Cut(addr.String(), "/")
		return slices.Contains(strings.Fields(node), ip)
	})
}
