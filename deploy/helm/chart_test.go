//go:build interop

// Package helm_test checks the chart, as helm renders it.
package helm_test

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

const (
	chart  = "./healthbridge"
	images = "image=example.com/inject:1,sidecar.image=example.com/sidecar:1"
	label  = "healthbridge/inject"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func helm(t *testing.T, args ...string) (string, error) {
	t.Helper()
	if _, err := exec.LookPath("helm"); err != nil {
		t.Fatalf("%v; install Helm to test the chart", err)
	}
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), "helm", args...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		err = fmt.Errorf("helm %q: %w\n%s%s", args, err, out, &stderr)
	}
	return string(out), err
}

// release is the rendered chart.
type release struct {
	deployment appsv1.Deployment
	service    corev1.Service
	secret     corev1.Secret
	budget     policyv1.PodDisruptionBudget
	webhooks   registrationv1.MutatingWebhookConfiguration
	// certManager holds Issuers and Certificates, by KIND/NAME.
	certManager map[string]certManagerSpec
}

type certManagerSpec struct {
	DNSNames   []string
	SecretName string
	IssuerRef  struct{ Name string }
}

// render refuses unknown fields and unexpected kinds, such as those that would grant access to the API.
func render(t *testing.T, values string) release {
	t.Helper()
	file := filepath.Join(t.TempDir(), "values.yaml")
	must(t, os.WriteFile(file, []byte(values), 0o600))
	out, err := helm(t, "template", "healthbridge", chart, "-n", "system", "--set", images, "-f", file)
	must(t, err)

	r := release{certManager: map[string]certManagerSpec{}}
	places := map[string]any{
		"Deployment": &r.deployment, "Service": &r.service, "Secret": &r.secret,
		"PodDisruptionBudget": &r.budget, "MutatingWebhookConfiguration": &r.webhooks,
	}
	for document := range strings.SplitSeq(out, "\n---\n") {
		var object struct {
			metav1.PartialObjectMetadata
			Spec certManagerSpec
		}
		must(t, yaml.Unmarshal([]byte(document), &object))
		switch place := places[object.Kind]; {
		case place != nil:
			must(t, yaml.UnmarshalStrict([]byte(document), place))
		case object.APIVersion == "cert-manager.io/v1":
			r.certManager[object.Kind+"/"+object.Name] = object.Spec
		default:
			t.Fatalf("unexpected object:\n%s", document)
		}
	}
	return r
}

func matches(t *testing.T, selector *metav1.LabelSelector, set labels.Set) bool {
	t.Helper()
	s, err := metav1.LabelSelectorAsSelector(selector)
	must(t, err)
	return s.Matches(set)
}

// calls counts the webhooks that the API server would call for a pod.
func (r release) calls(t *testing.T, namespace, pod labels.Set) (n int) {
	t.Helper()
	for _, hook := range r.webhooks.Webhooks {
		if matches(t, hook.NamespaceSelector, namespace) && matches(t, hook.ObjectSelector, pod) {
			n++
		}
	}
	return n
}

func TestLint(t *testing.T) {
	_, err := helm(t, "lint", "--strict", chart, "--set", images)
	must(t, err)
}

func TestBadValuesAreRefused(t *testing.T) {
	for values, want := range map[string]string{
		"image=": "set image", "sidecar.image=": "set sidecar.image", "failurePolicy=ignore": "failurePolicy",
		"drain=5": "drain", "sidecar.port=80": "port", "replica=3": "replica",
	} {
		_, err := helm(t, "template", chart, "--set", images, "--set", values)
		if _, message, _ := strings.Cut(fmt.Sprint(err), "\n"); !strings.Contains(message, want) {
			t.Errorf("%s: got %v, want %q", values, err, want)
		}
	}
}

func TestWhichPodsAreIntercepted(t *testing.T) {
	r := render(t, `{excludeNamespaces: [infra], podLabels: {healthbridge/inject: "true"}}`)
	with := func(value string, set labels.Set) labels.Set {
		if value != "" {
			set[label] = value
		}
		return set
	}
	for _, name := range []string{"shop", "system", "kube-system", "infra"} {
		for _, onNamespace := range []string{"", "true", "false"} {
			namespace := with(onNamespace, labels.Set{corev1.LabelMetadataName: name})
			for _, onPod := range []string{"", "true", "false"} {
				want := 0
				if name != "kube-system" && name != "infra" && (onPod == "true" || onPod == "" && onNamespace == "true") {
					want = 1
				}
				if got := r.calls(t, namespace, with(onPod, labels.Set{})); got != want {
					t.Errorf("a pod labelled %q in %v gets %d calls, want %d", onPod, namespace, got, want)
				}
			}
			if r.calls(t, namespace, r.deployment.Spec.Template.Labels) > 0 {
				t.Errorf("its own pods are intercepted in %v", namespace)
			}
		}
	}
}

func TestDefaults(t *testing.T) {
	r := render(t, "")
	template := r.deployment.Spec.Template
	pod, c := template.Spec, template.Spec.Containers[0]
	for claim, holds := range map[string]bool{
		"the Deployment has the release's name": r.deployment.Name == "healthbridge",
		"there are two replicas":                *r.deployment.Spec.Replicas == 2,
		"the pod has no token":                  !*pod.AutomountServiceAccountToken,
		"the pod mounts the Secret":             pod.Volumes[0].Secret.SecretName == r.secret.Name,
		"the pod is restricted": *pod.SecurityContext.RunAsNonRoot && pod.SecurityContext.SeccompProfile.Type == corev1.SeccompProfileTypeRuntimeDefault &&
			!*c.SecurityContext.AllowPrivilegeEscalation && slices.Equal(c.SecurityContext.Capabilities.Drop, []corev1.Capability{"ALL"}),
		"every selector finds the pod": matches(t, r.deployment.Spec.Selector, template.Labels) && matches(t, r.budget.Spec.Selector, template.Labels) &&
			matches(t, &metav1.LabelSelector{MatchLabels: r.service.Spec.Selector}, template.Labels),
		"the Service leads to the listener": r.service.Spec.Ports[0].Port == 443 && r.service.Spec.Ports[0].TargetPort.StrVal == c.Ports[0].Name &&
			slices.Contains(c.Args, fmt.Sprint("--listen=:", c.Ports[0].ContainerPort)),
	} {
		if !holds {
			t.Errorf("it is not true that %s", claim)
		}
	}
	for _, hook := range r.webhooks.Webhooks {
		rule := fmt.Sprint(hook.Rules[0].Operations, hook.Rules[0].Resources)
		if *hook.FailurePolicy != registrationv1.Ignore || rule != "[CREATE] [pods]" || hook.ClientConfig.Service.Name != r.service.Name {
			t.Errorf("%s has the policy %s for %s, at %s", hook.Name, *hook.FailurePolicy, rule, hook.ClientConfig.Service.Name)
		}
	}
}

func TestScheduling(t *testing.T) {
	r := render(t, `{failurePolicy: Fail, podDisruptionBudget: {enabled: false}, priorityClassName: high, tolerations: [{key: a}],
		nodeSelector: {pool: b}, imagePullSecrets: [{name: c}], affinity: {nodeAffinity: {}}}`)
	pod := r.deployment.Spec.Template.Spec
	if pod.PriorityClassName != "high" || pod.Tolerations[0].Key != "a" || pod.NodeSelector["pool"] != "b" || pod.ImagePullSecrets[0].Name != "c" ||
		pod.Affinity.PodAntiAffinity != nil || r.budget.Name != "" || *r.webhooks.Webhooks[1].FailurePolicy != registrationv1.Fail {
		t.Errorf("a value is missing from %+v", r)
	}
}

func TestCertManager(t *testing.T) {
	for values, objects := range map[string]int{"certManager: {enabled: true}": 4, "certManager: {enabled: true, issuerRef: {name: theirs}}": 1} {
		r := render(t, values)
		name, _ := strings.CutPrefix(r.webhooks.Annotations["cert-manager.io/inject-ca-from"], "system/")
		cert := r.certManager["Certificate/"+name]
		_, ownIssuer := r.certManager["Issuer/"+cert.IssuerRef.Name]
		if len(r.certManager) != objects || !ownIssuer && cert.IssuerRef.Name != "theirs" ||
			!slices.Equal(cert.DNSNames, []string{"healthbridge.system.svc"}) ||
			cert.SecretName != r.deployment.Spec.Template.Spec.Volumes[0].Secret.SecretName {
			t.Errorf("%s: got %+v", values, r.certManager)
		}
		if r.secret.Name != "" || r.webhooks.Webhooks[0].ClientConfig.CABundle != nil {
			t.Errorf("%s: Helm made a certificate too", values)
		}
	}
}

// The real binary runs with the rendered arguments and Secret, and is called as the rendered configuration says.
func TestTheInjectorRunsAsRendered(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "healthbridge-inject")
	if out, err := exec.CommandContext(t.Context(), "../../scripts/build", "-o", binary, "../../cmd/healthbridge-inject").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	const everyFlag = `{drain: 1m30s, verbose: true, sidecar: {imagePullPolicy: Never, port: 9000, runAsUser: 1000660000, liveness: keep, classic: true,
		resources: {requests: {cpu: 0.5, memory: 0}, limits: {cpu: 1, memory: 67108864}}}}`
	for values, parts := range map[string][]string{
		"": {`"image":"example.com/sidecar:1"`, `"/spec/initContainers"`, "/livez/app"},
		everyFlag: {
			`"imagePullPolicy":"Never"`, `":9000"`, `"runAsUser":1000660000`, `"/spec/containers/-"`,
			`"resources":{"limits":{"cpu":"1","memory":"67108864"},"requests":{"cpu":"500m"}}`,
		},
	} {
		r := render(t, values)
		patch := r.admit(t, r.start(t, binary))
		for _, part := range parts {
			if !strings.Contains(patch, part) {
				t.Errorf("with the values %q, the patch lacks %s:\n%s", values, part, patch)
			}
		}
	}
}

// start runs the injector on loopback, with the Secret in a directory for its volume, and returns its address.
func (r release) start(t *testing.T, binary string) string {
	t.Helper()
	dir, c := t.TempDir(), r.deployment.Spec.Template.Spec.Containers[0]
	for name, data := range r.secret.Data {
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	var args []string
	for _, arg := range c.Args {
		args = append(args, strings.Replace(arg, "="+c.VolumeMounts[0].MountPath+"/", "="+dir+"/", 1))
	}
	command := exec.CommandContext(t.Context(), binary, append(args, "--listen=127.0.0.1:0")...)
	logs, err := command.StderrPipe()
	must(t, err)
	must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // the context has killed it

	line, _ := bufio.NewReader(logs).ReadString('\n')
	var listening struct{ Addr string }
	if json.Unmarshal([]byte(line), &listening) != nil || listening.Addr == "" {
		t.Fatalf("with %q it says: %s", args, line)
	}
	return listening.Addr
}

// admit returns the patch for a Burstable pod with two probes.
func (r release) admit(t *testing.T, addr string) string {
	t.Helper()
	review, err := yaml.YAMLToJSON([]byte(`
apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  operation: CREATE
  kind: {version: v1, kind: Pod}
  object:
    spec:
      containers:
        - name: app
          image: app:1
          resources: {requests: {cpu: 1}}
          livenessProbe: &probe {exec: {command: [grpc_health_probe, "-addr=:80"]}}
          readinessProbe: *probe
`))
	must(t, err)
	hook, roots := r.webhooks.Webhooks[0].ClientConfig, x509.NewCertPool()
	roots.AppendCertsFromPEM(hook.CABundle)
	config := &tls.Config{RootCAs: roots, ServerName: hook.Service.Name + "." + hook.Service.Namespace + ".svc"}
	client := http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	response, err := client.Post("https://"+addr+*hook.Service.Path, "application/json", bytes.NewReader(review))
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	var answer admissionv1.AdmissionReview
	if json.Unmarshal(body, &answer) != nil || answer.Response == nil {
		t.Fatalf("got %s: %s", response.Status, body)
	}
	return string(answer.Response.Patch)
}
