//go:build e2e

package e2e_test

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"
)

// The pod shares its processes, so the bridge is not process 1.
func TestDoctorInASidecarChecksWhatItsBridgeChecks(t *testing.T) {
	t.Parallel()
	var deployment appsv1.Deployment
	if err := yaml.Unmarshal([]byte(manifest(t, sidecarYAML)), &deployment); err != nil {
		t.Fatal(err)
	}
	spec := &deployment.Spec.Template.Spec
	spec.ShareProcessNamespace = new(true)
	spec.InitContainers[0].Args = []string{"--check=name=cart,addr=:7070"}
	spec.Containers[0].Args = []string{"-addr=:7070"}
	text, err := yaml.Marshal(deployment)
	if err != nil {
		t.Fatal(err)
	}
	ns := newNamespace(t)
	ns.apply(string(text))
	if report := ns.awaitReady(1)[0].exec("healthbridge", "healthbridge", "doctor"); !strings.Contains(report, "cart at :7070") {
		t.Errorf("it said:\n%s", report)
	}
}
