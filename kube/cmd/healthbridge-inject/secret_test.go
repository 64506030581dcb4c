package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/healthbridge/healthbridge/kube/internal/injector/plan"
	"github.com/healthbridge/healthbridge/kube/internal/injector/webhook"
)

// secret has no upper-case letter, so that it is still found after a host's name is put in lower case.
const secret = "s3cr3t"

// secretWords are a probe's words, with @ wherever a secret can be. Most are refused.
var secretWords = []string{
	"-rpc-header=x-key: @", "-rpc-header=authorization: Bearer @", "-rpc-header=@", "-rpc-header=bad name@: a", "-rpc-header=x-key: é@",
	"-rpc-header=grpc-timeout: @", "-rpc-header x-key: @", "-tls -rpc-header=x-key: @", "-service=a -rpc-header=x-key: @", "-rpc-header=x-key: @${LATER}",
	"-addr=user:@@host:1", "-addr=https://user:@@host:1", "-addr=@.example.com:1", "-addr=:@", "-addr=unix:///@", "-method=@", "-addr=dns:///@:1", "-addr=:1 -rpc-header=x-key: @",
	"-request=1='@'", "-request=@", "-service=@", "-user-agent=@\x01", "-tls-server-name=@ a", "-rpc-timeout=@", "-tls=@", "-token=@", "-token @", "@",
}

// secretScripts put a probe, which is %, in a script.
var secretScripts = []string{
	"%", "% || exit 1", "% && curl -u a:@ localhost", "TOKEN=@ %", "% | grep @", "%; @", "% '@", "% (@", "% <<@", "% >@", "@ %", "% || [ $? = @ ]",
	"/bin/check.sh @", "grpcurl -H 'x-key: @' :1 grpc.health.v1.Health/Check", "% ${@!}", "for @; %",
}

// drawSecretPod returns a pod that holds the secret, directly or in a variable.
func drawSecretPod(t *rapid.T) corev1.PodTemplateSpec {
	c := corev1.Container{Name: "app", Image: "app:1", Env: []corev1.EnvVar{{Name: "TOKEN", Value: secret}}}
	pod := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{plan.Label: "true"}, Annotations: map[string]string{}}}
	words := append([]string{"-addr=:80"}, rapid.SliceOfN(rapid.SampledFrom(secretWords), 1, 2).Draw(t, "words")...)
	if rapid.Bool().Draw(t, "a variable that is not known yet") {
		c.Env = append(c.Env, corev1.EnvVar{Name: "IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}})
		words[1] += "${IP}"
	}
	plant := func(text string, spellings ...string) string {
		spelling := rapid.SampledFrom(spellings).Draw(t, "spelling")
		return strings.NewReplacer("@@", spelling+"@", "@", spelling).Replace(text)
	}
	quoted := `"` + strings.Join(words, `" "`) + `"`

	command := []string{"grpc_health_probe", "-addr=:80"}
	switch place := rapid.SampledFrom([]string{"command", "command", "one word", "script", "script", "sidecar", "probe.app", "args", "grpc-probes"}).Draw(t, "place"); place {
	case "command":
		for _, word := range words {
			command = append(command, plant(word, secret, "$(TOKEN)"))
		}
	case "one word":
		command = []string{plant("grpc_health_probe "+strings.Join(words, " "), secret, "$(TOKEN)")}
	case "script":
		script := strings.Replace(rapid.SampledFrom(secretScripts).Draw(t, "script"), "%", "grpc_health_probe "+quoted, 1)
		command = []string{"sh", "-c", plant(script, secret, "$(TOKEN)", "${TOKEN}")}
	case "sidecar":
		args := []string{plant(words[1], secret, "$(TOKEN)"), plant("--check=name=a,"+strings.TrimPrefix(words[len(words)-1], "-"), secret, "$(TOKEN)")}
		pod.Spec.Containers = []corev1.Container{{Name: "healthbridge", Image: "healthbridge:1", Env: c.Env, Args: args[rapid.IntRange(0, 1).Draw(t, "first"):]}}
	default:
		pod.Annotations[plan.Prefix+place] = plant(quoted[rapid.SampledFrom([]int{0, len(`"-addr=:80" `)}).Draw(t, "start"):], secret, "${TOKEN}")
		c.LivenessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: 80}}}
	}
	c.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: command}}}
	pod.Spec.Containers = append(pod.Spec.Containers, c)
	return pod
}

func TestASecretInAProbeIsShownNowhere(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "150", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue { // the command line may ask for other cases
			must(t, f.Value.Set(value))
		}
	}
	var log bytes.Buffer
	options := plan.DefaultOptions("test")
	options.Image = image
	logger := zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig()), zapcore.AddSync(&log), zap.DebugLevel))
	handler := webhook.Handler(webhook.Config{Options: options, Log: logger})

	rapid.Check(t, func(rt *rapid.T) {
		template := drawSecretPod(rt)
		expectNoSecret := func(where, text string) {
			if strings.Contains(text, secret) {
				rt.Fatalf("the secret is in %s:\n%s", where, text)
			}
		}
		expectNoNewSecret := func(annotations map[string]string) {
			for key, value := range annotations {
				if template.Annotations[key] != value {
					expectNoSecret("the pod's annotation "+key, value)
				}
			}
		}

		deployment := appsv1.Deployment{TypeMeta: metav1.TypeMeta{Kind: "Deployment"}, Spec: appsv1.DeploymentSpec{Template: template}}
		in := string(marshal(t, deployment))
		native := "--prefer-native=" + rapid.SampledFrom([]string{"false", "true"}).Draw(rt, "native")
		code, injected, notes := inject(t, in, "--strict", "--image", image, native)
		if code == exitUsage {
			rt.Fatalf("the input was refused: %s", notes)
		}
		expectNoSecret("the notes", notes)
		must(t, yaml.Unmarshal([]byte(injected), &deployment))
		expectNoNewSecret(deployment.Spec.Template.Annotations)

		_, _, notes = inject(t, injected, "uninject")
		expectNoSecret("the notes of uninject", notes)
		for _, manifest := range []string{in, injected} {
			for _, args := range [][]string{{"lint"}, {"audit", "-o", "json", native}} {
				_, stdout, stderr := inject(t, manifest, args...)
				expectNoSecret("the report of "+args[0], stdout+stderr)
			}
		}

		log.Reset()
		admitted, warnings := admit(t, handler, corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec})
		expectNoNewSecret(admitted.Annotations)
		expectNoSecret("an admission warning", strings.Join(warnings, "\n"))
		expectNoSecret("the webhook's log", log.String())
	})
}

func marshal[T any](t *testing.T, value T) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	must(t, err)
	return text
}

// admit returns a pod as the webhook's answer leaves it, with the answer's warnings.
func admit(t *testing.T, handler http.Handler, pod corev1.Pod) (admitted corev1.Pod, warnings []string) {
	t.Helper()
	text := marshal(t, pod)
	review := admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "1", Operation: admissionv1.Create, Kind: metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}, Object: runtime.RawExtension{Raw: text},
		},
	}
	request, answer := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/mutate", bytes.NewReader(marshal(t, review))), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	handler.ServeHTTP(answer, request)
	must(t, json.Unmarshal(answer.Body.Bytes(), &review))
	if review.Response.Patch != nil {
		patch, err := jsonpatch.DecodePatch(review.Response.Patch)
		must(t, err)
		text, err = patch.Apply(text)
		must(t, err)
	}
	must(t, json.Unmarshal(text, &admitted))
	return admitted, review.Response.Warnings
}
