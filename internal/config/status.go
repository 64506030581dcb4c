package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/healthbridge/healthbridge/internal/route"
)

// Status is the settings of `healthbridge status`.
type Status struct {
	URL *url.URL // of the /status route
	// Question is the URL whose answer gives the exit code.
	Question *url.URL

	// Draining asks whether the bridge drains, in place of the question.
	Draining bool

	JSON, Quiet   bool
	Timeout, Wait time.Duration
	TLS           TLS

	envFile string
}

func newStatus() *Status { return &Status{Timeout: 3 * time.Second} }

// flags binds the command's own flags to s, and the --tls-* flags to d.
func (s *Status) flags(d *draft) *pflag.FlagSet {
	fs := newFlagSet()
	addFlag(fs, "env-file", path(&s.envFile), "Ask the bridge that this settings file describes. It cannot be used together with a URL.")
	addFlag(fs, "wait", duration(&s.Wait, 0, day), "Keep asking until the answer passes, for at most this long.")
	addFlag(fs, "draining", onOff(&s.Draining), "Pass only if the bridge is draining, whatever the app's state.")
	addFlag(fs, "q", onOff(&s.Quiet), "Print nothing. If --wait runs out, print only why the last attempt failed.")
	addFlag(fs, "json", onOff(&s.JSON), "Print /status as JSON.")
	addFlag(fs, "timeout", duration(&s.Timeout, time.Millisecond, day), "How long the bridge may take to answer.")
	fs.AddFlagSet(d.flags(func(f Flag) bool { return strings.HasPrefix(f.Name, "tls-") })) // the server is then the bridge
	return fs
}

// ParseStatus reads the arguments of `healthbridge status`. With no URL it finds the bridge that the same
// variables would start, which is the one in the same container. Its flags have no variables, since those
// describe the bridge's connection to the app. readEnvFile is called for --env-file.
func ParseStatus(args []string, getenv Getenv, readEnvFile func(path string) (Variables, error)) (Status, error) {
	s, d := newStatus(), &draft{}
	fs := s.flags(d)
	settings, words, err := fromArgs(fs, args)
	if err != nil {
		return Status{}, err
	}
	if err := apply(fs, settings); err != nil {
		return Status{}, err
	}
	if s.Quiet && s.JSON {
		return Status{}, errors.New("-q would hide what --json prints; keep one")
	}
	if len(words) > 1 {
		return Status{}, errors.New("there are several arguments that are not flags; give one URL")
	}
	if s.envFile != "" {
		if len(words) > 0 {
			return Status{}, errors.New("--env-file and the URL both say where the bridge is; keep one")
		}
		variables, err := readEnvFile(s.envFile)
		if err != nil {
			return Status{}, err
		}
		getenv = variables.Get
	}

	scheme, text := "http", ""
	if d.target.TLS != (TLS{}) || len(words) == 0 && strings.TrimSpace(getenv(variable("listen-tls-cert"))) != "" {
		scheme = "https"
	}
	if len(words) == 1 {
		text = strings.TrimSpace(words[0])
	} else {
		text = ListenAddress(getenv)
	}
	if s.URL, s.Question, err = statusURLs(text, scheme); err != nil {
		return Status{}, fmt.Errorf("the bridge's address: %w", err)
	}
	if s.Draining { // no failure of the app may decide it, or keep it waiting
		s.Question = s.URL.JoinPath("..", string(route.Ping))
	}
	if s.URL.Scheme != "https" && d.target.TLS != (TLS{}) {
		return Status{}, errors.New("the --tls-* flags do not apply to an http:// URL; write https://")
	}
	d.target.TLS.Enabled = s.URL.Scheme == "https"
	s.TLS = d.target.TLS
	return *s, d.target.validate()
}

// statusURLs accepts a listen address, or the URL of any of a bridge's routes. The question is that route, or
// /healthz if there is none or it is one that always passes.
func statusURLs(text, scheme string) (status, question *url.URL, _ error) {
	if !strings.Contains(text, "://") {
		text = scheme + "://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, nil, errors.New("write a URL or host:port, such as http://localhost:8086")
	}
	if ip, _ := netip.ParseAddr(u.Hostname()); u.Hostname() == "" || ip.IsUnspecified() {
		u.Host = net.JoinHostPort("localhost", u.Port())
	}
	prefix, asked := strings.FieldsFunc(u.EscapedPath(), func(r rune) bool { return r == '/' }), []string{string(route.Health)}
	if i := slices.IndexFunc(prefix, func(part string) bool { return route.Route(part).Served() }); i >= 0 {
		if r := route.Route(prefix[i]); r != route.Status && r != route.Metrics {
			asked = prefix[i:]
		}
		prefix = prefix[:i]
	} else if len(prefix) == 0 && u.Path != "" {
		asked = []string{string(route.Ready)} // as the bridge reads "/"
	}
	base := (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: "/"}).JoinPath(prefix...)
	question = base.JoinPath(asked...)
	question.RawQuery = u.RawQuery
	return base.JoinPath(string(route.Status)), question, nil
}
