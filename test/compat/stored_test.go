//go:build compat

package compat_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/healthbridge/healthbridge/internal/config"
	"github.com/healthbridge/healthbridge/internal/testing/proc"
)

// The golden files of a release are manifests that it injected. lint gives their sidecars' arguments to this
// checkout's parser, and their probes' paths to its router.
func TestInjectedManifests(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		var manifests []string
		must(t, filepath.WalkDir(r.path("internal"), func(path string, _ fs.DirEntry, err error) error {
			if injected, _ := filepath.Match("*.out.*", filepath.Base(path)); injected {
				manifests = append(manifests, path)
			}
			return err
		}))
		if len(manifests) == 0 {
			t.Fatal("the release has no golden files")
		}
		for _, path := range manifests {
			lint := []string{"healthbridge-inject", "lint", path}
			was, is := proc.Run(t, r.old(lint...)...), proc.Run(t, lint...)
			if is.Code() > was.Code() || strings.Count(is.Stdout.String(), "\n") > strings.Count(was.Stdout.String(), "\n") {
				t.Errorf("lint found\n%s\nand now finds\n%s%s", &was.Stdout, &is.Stdout, &is.Stderr)
			}
			filtered := proc.Run(t, "healthbridge-inject", path).Expect(0).Stdout.String()
			for document := range strings.SplitSeq(read(t, path), "\n---") {
				if strings.Contains(document, "HEALTHBRIDGE_LISTEN") && !strings.Contains(filtered, document) {
					t.Errorf("the filter changes an injected object of %s:\n%s", path, document)
				}
			}
		}
	})
}

func TestSettingsFiles(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		// The sample, with each of its settings turned on.
		text := regexp.MustCompile(`(?m)^#(\S)`).ReplaceAllString(read(t, r.path("deploy/systemd/healthbridge.env")), "$1")
		unread, err := config.ParseEnvFile(text)
		must(t, err)
		if len(unread) == 0 {
			t.Fatal("the sample has no settings")
		}
		_, err = config.ParseBridge(nil, func(name string) string { defer delete(unread, name); return unread[name] })
		if err != nil || len(unread) > 0 {
			t.Errorf("%v; these are not read: %v", err, unread)
		}
	})
}

const chart = "deploy/helm/healthbridge"

// generated matches certificates, keys and their checksums, which differ in each rendering.
var generated = regexp.MustCompile(`[A-Za-z0-9+/=]{64,}`)

// render returns what a chart gives, or "" if it refuses the values.
func render(t *testing.T, folder string, sets ...string) string {
	p := proc.Run(t, append([]string{"helm", "template", "compat", folder, "--set=image=a,sidecar.image=b"}, sets...)...)
	if p.Code() != 0 {
		t.Log(&p.Stderr)
	}
	return generated.ReplaceAllString(p.Stdout.String(), "")
}

// `helm upgrade --reuse-values` renders the new templates with the old chart's defaults in place of the new ones.
func TestChartValues(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		values, upgraded := read(t, r.path(chart, "values.yaml")), t.TempDir()
		must(t, os.CopyFS(upgraded, os.DirFS(filepath.Join(proc.Root, chart))))
		must(t, os.WriteFile(filepath.Join(upgraded, "values.yaml"), []byte(values), 0o600))
		oldBase, base := render(t, r.path(chart)), render(t, upgraded)
		if oldBase == "" || base == "" {
			t.Fatal("a chart does not render with the release's defaults")
		}
		if render(t, upgraded) != base {
			t.Fatal("two renderings differ, so every value would seem to have an effect")
		}

		asJSON, err := yaml.YAMLToJSON([]byte(values))
		must(t, err)
		changed := changedValues(t, "", asJSON)
		if len(changed) == 0 {
			t.Fatal("the release has no values")
		}
		for _, set := range changed {
			t.Run(set, func(t *testing.T) {
				t.Parallel()
				sets := []string{"--set-json", set}
				oldWithout, without := oldBase, base
				// The values of a section that has a switch count only while that is on.
				section, rest, _ := strings.Cut(set, ".")
				if slices.Contains(changed, section+".enabled=true") && !strings.HasPrefix(rest, "enabled=") {
					sets = append(sets, "--set="+section+".enabled=true")
					oldWithout, without = render(t, r.path(chart), sets[2]), render(t, upgraded, sets[2])
				}
				if was := render(t, r.path(chart), sets...); was == "" || was == oldWithout {
					t.Fatal("this has no effect on the release's chart; give the value a sample in changedValues")
				}
				if is := render(t, upgraded, sets...); is == "" || is == without {
					t.Error("this value is now refused or ignored")
				}
			})
		}
	})
}

// changedValues returns a PATH=JSON for each value below path, which sets it to something other than its default.
func changedValues(t *testing.T, path string, value json.RawMessage) (sets []string) {
	samples := map[string]string{
		"imagePullPolicy": `"Never"`, "imagePullSecrets": `[{"name":"x"}]`, "cpu": `"77m"`, "memory": `"77Mi"`, "port": "7777", "runAsUser": "77",
		"liveness": `"keep"`, "failurePolicy": `"Fail"`, "drain": `"7s"`, "interval": `"7s"`, "issuerRef": `{"kind":"Issuer","name":"x"}`,
		"tolerations": `[{"key":"x"}]`, "affinity": `{"nodeAffinity":{}}`, "nodeSelector": `{"x":"y"}`,
		"true": "false", "false": "true", `""`: `"x"`, "[]": `["x"]`, "{}": `{"x":"y"}`,
	}
	name := path[strings.LastIndex(path, ".")+1:]
	for _, key := range []string{name, string(value)} {
		if sample, ok := samples[key]; ok && name != "image" {
			return []string{path + "=" + sample}
		}
	}
	var fields map[string]json.RawMessage
	switch {
	case name == "image": // render sets it, and both charts require it
	case value[0] == '{':
		must(t, json.Unmarshal(value, &fields))
		for key, field := range fields {
			sets = append(sets, changedValues(t, strings.TrimPrefix(path+"."+key, "."), field)...)
		}
	default:
		var number int
		must(t, json.Unmarshal(value, &number))
		sets = append(sets, fmt.Sprint(path, "=", number+1))
	}
	return sets
}
