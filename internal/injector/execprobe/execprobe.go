// Package execprobe finds the grpc_health_probe command line that an exec probe runs, through kubelet's
// expansion of variables and through a shell.
package execprobe

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/healthbridge/healthbridge/internal/config"
	"github.com/healthbridge/healthbridge/internal/injector/podspec"
)

// ErrOther is returned for a probe that has nothing to do with gRPC health.
var ErrOther = errors.New("not a gRPC health probe")

// ErrOtherClient is returned for a probe that asks the health service through another program, such as grpcurl.
var ErrOtherClient = errors.New("it asks the gRPC health service through another program, so it stays an exec probe; to convert it, write it as grpc_health_probe")

// Command is what an exec probe runs.
type Command struct {
	// Program is the one that does the work, or the shell if its script is not understood. It is set with any error.
	Program string
	// Args are the arguments of grpc_health_probe.
	Args []podspec.Text
	// Emptied names the variables that the probe uses as $(NAME) and that kubelet replaces with nothing.
	Emptied []string
}

// Mentions says whether text names grpc_health_probe anywhere.
func Mentions(text string) bool { return strings.Contains(fold(text), "grpc_health_probe") }

func fold(text string) string { return strings.ReplaceAll(strings.ToLower(text), "-", "_") }

// suggestsProbe is true for text that names grpc_health_probe, or what may be a script around it. A URL such as
// http://localhost/health_probe is neither.
func suggestsProbe(text string) bool {
	return Mentions(text) || slices.ContainsFunc(strings.Fields(fold(text)), func(word string) bool {
		return strings.Contains(path.Base(word), "health_probe") && !strings.Contains(word, ":")
	})
}

var shellVariable = regexp.MustCompile(`^\{?(\w+)`)

// mentionsThroughVariable says whether a script uses a variable whose value names grpc_health_probe.
func mentionsThroughVariable(words []string, env *podspec.Env) bool {
	seen := map[string]bool{}
	_, rest, _ := strings.Cut(strings.Join(words, " "), "$")
	for part := range strings.SplitSeq(rest, "$") {
		if match := shellVariable.FindStringSubmatch(part); match != nil && !seen[match[1]] {
			if seen[match[1]] = true; Mentions(env.Written(match[1])) {
				return true
			}
		}
	}
	return false
}

func namesHealthRPC(text string) bool { return strings.Contains(text, "grpc.health.v1.Health") }

// Read finds what an exec probe runs. Any error but [ErrOther] and [ErrOtherClient] says why a probe that seems
// to be grpc_health_probe cannot be understood, and what to do.
func Read(command []string, env *podspec.Env) (Command, error) {
	var c Command
	written := make([]string, len(command))
	for i, word := range command {
		var emptied []string
		written[i], emptied = env.ExpandProbe(word)
		c.Emptied = append(c.Emptied, emptied...)
	}
	slices.Sort(c.Emptied)
	c.Emptied = slices.Compact(c.Emptied)
	if len(written) == 0 {
		return c, ErrOther
	}

	c.Program = written[0]
	words, err := throughShell(written, env)
	if err == nil {
		c.Program = words[0].String()
		c.Args, err = arguments(words)
	}
	foreign := err != nil && !slices.ContainsFunc(slices.Concat(written, podspec.Strings(words)), suggestsProbe) && !mentionsThroughVariable(written, env)
	switch {
	case errors.Is(err, errRenamed):
		return c, err
	case foreign && slices.ContainsFunc(written, namesHealthRPC):
		return c, ErrOtherClient
	case foreign:
		return c, ErrOther
	}
	return c, cmp.Or(env.Err(), err)
}

// throughShell returns the words of the command that a shell would run, or else the words as they are.
func throughShell(written []string, env *podspec.Env) ([]podspec.Text, error) {
	if script, ok := shellScript(written); ok {
		return simpleCommand(script, env)
	}
	words := make([]podspec.Text, len(written))
	for i, word := range written {
		words[i] = podspec.Literal(word)
	}
	return words, nil
}

var errRenamed = errors.New("it takes grpc_health_probe's flags under another name; if it is that program, call it grpc_health_probe in the manifest")

// arguments returns what a command gives to grpc_health_probe, or why it is not known to run that.
func arguments(words []podspec.Text) ([]podspec.Text, error) {
	examples := make([]string, len(words))
	for i, word := range words {
		examples[i] = word.Example()
	}
	switch program := words[0].String(); {
	case slices.ContainsFunc(examples, func(w string) bool { return strings.ContainsRune(w, 0) }):
		return nil, errors.New("it holds a NUL character, which no program can be given; remove it")
	case config.IsProbeCommand(program):
		return words[1:], nil
	case path.Base(program) == "healthbridge" && len(words) > 1 && words[1].Is("probe"):
		return words[2:], nil
	case Mentions(program) && strings.Contains(program, " "):
		return nil, errors.New("the program and its flags are one word; make each an item of command")
	}
	if p, err := config.ParseProbe(examples[1:]); err == nil && len(p.Ignored) == 0 {
		return nil, errRenamed
	}
	return nil, fmt.Errorf("it runs %q, which may do more than one check; run grpc_health_probe directly", words[0])
}
