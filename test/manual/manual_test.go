// Package manual_test keeps the manual in step with the programs' --help, and with itself.
package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/healthbridge/healthbridge/internal/testing/proc"
)

func TestMain(m *testing.M) {
	os.Exit(proc.Main(m, "healthbridge", "healthbridge-inject", "kubectl-healthbridge"))
}

// commands are each program's subcommands.
var commands = map[string][]string{
	"healthbridge":         {"probe", "doctor", "status"},
	"healthbridge-inject":  {"uninject", "audit", "lint", "webhook"},
	"kubectl-healthbridge": {"audit", "try", "why"},
}

// helps returns what --help prints, by command.
func helps(t *testing.T) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for program, subcommands := range commands {
		for _, subcommand := range append([]string{""}, subcommands...) {
			words := strings.Fields(program + " " + subcommand)
			code := 0
			if subcommand == "probe" { // for which 0 means SERVING
				code = 1
			}
			p := proc.Run(t, append(words, "--help")...).Expect(code)
			texts[strings.Join(words, " ")] = p.Stdout.String() + p.Stderr.String()
		}
	}
	return texts
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// pages returns the manual's text, by path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(proc.Root + "/docs/*.md")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	texts := map[string]string{}
	for _, path := range append(paths, proc.Root+"/README.md") {
		texts[path] = read(t, path)
	}
	return texts
}

var (
	flag      = regexp.MustCompile(`(?:^|[\s` + "`" + `=])(--[a-z][a-z0-9-]*)`)
	codeBlock = regexp.MustCompile("(?s)```.*?```")
	codeSpan  = regexp.MustCompile("`(--[^`]*)`")
	// ourCommand matches one of our programs as a command, and its words up to the next command or comment.
	ourCommand = regexp.MustCompile(`(?m)(?:^|\$ |\| |-- |sudo |` + "`" + `)(kubectl healthbridge|healthbridge-inject|healthbridge) ([^\n|#&` + "`" + `]*)`)
)

func flagsIn(text string) (names []string) {
	for _, match := range flag.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestEachCommandThatTheManualShowsTakesItsFlags(t *testing.T) {
	help, shown := helps(t), map[string]bool{}
	for path, page := range pages(t) {
		for _, match := range ourCommand.FindAllStringSubmatch(strings.ReplaceAll(page, "\\\n", " "), -1) {
			command := strings.ReplaceAll(match[1], " ", "-")
			if first, _, _ := strings.Cut(match[2], " "); slices.Contains(commands[command], first) {
				command += " " + first
			}
			shown[command] = true
			for _, name := range flagsIn(match[2]) {
				if name != "--help" && !slices.Contains(flagsIn(help[command]), name) {
					t.Errorf("%s gives %s to %s, whose --help lacks it", path, name, command)
				}
			}
		}
	}
	for command := range help {
		if !shown[command] && command != "kubectl-healthbridge" { // that only lists its subcommands
			t.Errorf("the manual never shows %s", command)
		}
	}
}

func TestEachFlagThatTheManualNamesExists(t *testing.T) {
	known := []string{"--help", "--wait", "--post-renderer", "--post-renderer-args", "--plain-http"} // Helm's, but for the first
	for _, text := range helps(t) {
		known = append(known, flagsIn(text)...)
	}
	otherProgram := regexp.MustCompile(`(?s)## From grpc_health_proxy.*`)
	firstColumn := regexp.MustCompile(`(?m)^\|[^|]*`)
	for path, page := range pages(t) {
		page = otherProgram.ReplaceAllStringFunc(page, func(section string) string { return firstColumn.ReplaceAllString(section, "") })
		for _, span := range codeSpan.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
			for _, name := range flagsIn(span[1]) {
				if !slices.Contains(known, name) {
					t.Errorf("%s names %s, which no --help has", path, name)
				}
			}
		}
	}
}

func TestTheManualDoesNotRepeatHelp(t *testing.T) {
	const run = 9 // words in a row
	word := regexp.MustCompile(`[\w./-]*\w`)
	runs := func(text string) (all []string) {
		words := word.FindAllString(strings.ToLower(text), -1)
		for i := 0; i+run <= len(words); i++ {
			all = append(all, strings.Join(words[i:i+run], " "))
		}
		return all
	}
	saidBy := map[string]string{}
	for command, text := range helps(t) {
		for _, words := range runs(text) {
			saidBy[words] = command
		}
	}
	for path, page := range pages(t) {
		for _, words := range runs(codeBlock.ReplaceAllString(page, "")) {
			if command, said := saidBy[words]; said {
				t.Errorf("%s repeats %s --help: %q", path, command, words)
			}
		}
	}
}

func TestEachLinkLeadsSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	for path, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
			target, anchor := path, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
				continue
			}
			isAnchor := func(title []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == anchor
			}
			if anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(read(t, target), ""), -1), isAnchor) {
				t.Errorf("%s links to #%s, which %s lacks", path, anchor, target)
			}
		}
	}
}
