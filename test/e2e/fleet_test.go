//go:build e2e

package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/healthbridge/healthbridge/internal/testing/proc"
)

// operator runs the commands of docs/injection.md and docs/fleet.md, in a folder that has what they name.
type operator struct {
	namespace
	dir      string
	env      []string
	commands []string
}

func newOperator(t *testing.T) *operator {
	t.Helper()
	o := &operator{namespace: newNamespace(t), dir: t.TempDir()}
	deployment := manifest(t, "testdata/chart/templates/deployment.yaml")
	o.write("chart/templates/deployment.yaml", deployment)
	o.write("k8s/deployment.yaml", deployment)
	o.write("prod/deployment.yaml", deployment)
	o.write("prod/kustomization.yaml", "resources: [deployment.yaml]\n")
	o.write("probes/kustomization.yaml", "resources: [../prod]\npatches: [{path: patches.yaml}]\n")
	o.write("chart/Chart.yaml", manifest(t, "testdata/chart/Chart.yaml"))
	o.write("deploy/helm/post-renderer/plugin.yaml", manifest(t, proc.Root+"/deploy/helm/post-renderer/plugin.yaml"))
	o.write("kubeconfig", o.kubectl("config", "view", "--minify", "--flatten"))

	o.env = []string{"KUBECONFIG=" + o.dir + "/kubeconfig", "HELM_DATA_HOME=" + o.dir, "HELM_PLUGINS=" + o.dir + "/plugins", "IMAGE=" + os.Getenv("IMAGE")}
	o.shell("kubectl config set-context --current --namespace " + o.name)
	pages := manifest(t, proc.Root+"/docs/injection.md") + manifest(t, proc.Root+"/docs/fleet.md")
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(pages, -1) {
		o.commands = append(o.commands, strings.Split(block[1], "\n")...)
	}
	return o
}

func (o *operator) write(name, text string) {
	o.tb.Helper()
	path := filepath.Join(o.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		o.tb.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		o.tb.Fatal(err)
	}
}

func (o *operator) shell(command string) *proc.Process {
	o.tb.Helper()
	cmd := proc.Command(slices.Concat(o.env, []string{"bash", "-o", "pipefail", "-c", command})...)
	cmd.Dir = o.dir
	return proc.Start(o.tb, cmd).Expect(0)
}

// documented returns the one command of the docs that holds text. The docs may show that command several times.
func (o *operator) documented(text string) string {
	o.tb.Helper()
	found := slices.Compact(slices.DeleteFunc(slices.Clone(o.commands), func(command string) bool { return !strings.Contains(command, text) }))
	if len(found) != 1 {
		o.tb.Fatalf("the docs have %d commands with %q", len(found), text)
	}
	return found[0]
}

func (o *operator) run(text string) *proc.Process {
	o.tb.Helper()
	return o.shell(o.documented(text))
}

// expect waits for the app to be Ready, and checks its probes and its sidecar's image, which is "" for none.
func (o *operator) expect(handler, image string) pod {
	o.tb.Helper()
	o.kubectl("rollout", "status", "deployment/cart", "--timeout=170s")
	p := o.awaitReady(1)[0]
	if got := o.kubectl("get", "pod", p.name, "-o", "jsonpath={.spec.initContainers[*].image}"); got != image {
		o.tb.Fatalf("the sidecar is %q, want %q", got, image)
	}
	if got := o.kubectl("get", "pod", p.name, "-o", "jsonpath={.spec.containers[0]['readinessProbe','livenessProbe']}"); strings.Count(got, `"`+handler+`"`) != 2 {
		o.tb.Fatalf("the probes are %s, want %s", got, handler)
	}
	p.expectRestarts(0, 0)
	return p
}

func (o *operator) template() string {
	return o.kubectl("get", "deployment/cart", "-o", "jsonpath={.spec.template}")
}

func TestAHelmReleaseFromAdoptionToUndo(t *testing.T) {
	t.Parallel()
	o, image := newOperator(t), os.Getenv("IMAGE")
	o.shell("helm install cart ./chart --wait")
	o.expect("exec", "")
	original := o.template()
	if row := regexp.MustCompile(o.name + ` +Deployment/cart +grpc-exec .* converts 2`); !row.MatchString(o.run("inject audit").Stdout.String()) {
		t.Errorf("audit has no row like %s", row)
	}

	o.run("helm plugin install")
	o.run("helm template").Expect(0, "converted 2 probes")
	upgrade := o.documented(`--image="$IMAGE" --wait`)
	o.shell(upgrade)
	p := o.expect("httpGet", image)

	// The node has only one image of the sidecar, but it also knows that by its digest.
	newImage := p.get().Status.InitContainerStatuses[0].ImageID
	o.shell("IMAGE=" + newImage + "; " + upgrade)
	o.expect("httpGet", newImage)

	o.shell(upgrade + " --post-renderer-args --prefer-native")
	o.expect("grpc", "")

	o.run("./chart --wait")
	o.expect("exec", "")
	if got := o.template(); got != original {
		t.Errorf("the template was\n%s\nand is now\n%s", original, got)
	}
}

func TestFilesAndLiveObjectsFromAdoptionToUndo(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	o.run(`"$IMAGE" -w`).Expect(0, "converted 2 probes")
	o.run("--strict --diff k8s/").Expect(0, "up to date")
	o.run("uninject -w").Expect(0, "restored 2 probes")
	o.shell("kubectl create -f k8s/")
	o.expect("exec", "")
	original := o.template()

	o.run(`"$IMAGE" | kubectl replace`)
	o.expect("httpGet", os.Getenv("IMAGE"))
	// The API server has filled in its defaults, which are no reason for another rollout.
	if again := o.run(`"$IMAGE" | kubectl replace`).Expect(0, "up to date"); strings.Contains(again.Stderr.String(), "by hand") {
		t.Errorf("a second run said:\n%s", &again.Stderr)
	}

	o.run("uninject | kubectl replace")
	o.expect("exec", "")
	if got := o.template(); got != original {
		t.Errorf("the template was\n%s\nand is now\n%s", original, got)
	}
}

func TestKubectlAppliesThePatches(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	o.shell("kubectl apply -k prod")
	o.expect("exec", "")

	o.run(`"$IMAGE" -o patches >`)
	o.run("| diff probes/patches.yaml")
	o.run("kubectl kustomize probes |").Expect(0, "up to date")
	o.run("apply -k probes")
	o.expect("httpGet", os.Getenv("IMAGE"))

	o.shell("kubectl apply -k prod")
	o.expect("exec", "")
}

func TestHelmAppliesAPlanFile(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	o.write("plan.yaml", `version: 1
workloads:
  - kind: Deployment
    name: cart
    namespace: `+o.name+`
    probes: [{container: app, probe: liveness, cure: grpc}, {container: app, probe: readiness, cure: grpc}]
  - {kind: Deployment, name: in-another-chart, probes: [{container: app, probe: liveness, cure: sidecar}]}
`)
	o.run("helm plugin install")
	o.shell("helm install cart ./chart --wait")
	o.run("--plan=plan.yaml")
	o.expect("grpc", "")
}
