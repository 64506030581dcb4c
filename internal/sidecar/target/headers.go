package target

import (
	"errors"
	"strings"

	"google.golang.org/grpc/metadata"

	"github.com/healthbridge/healthbridge/internal/config"
	"github.com/healthbridge/healthbridge/internal/credfile"
)

// headerFile is a header whose value is in a file.
type headerFile struct {
	name   string
	file   credfile.File
	bearer bool
}

// value turns the file's text into the header's value.
func (h headerFile) value(text string) (string, error) {
	const maxValue = 64 << 10 // more than servers accept
	if len(text) > maxValue {
		return "", errors.New("it is over 64 KiB, too long for a header; check the path")
	}
	if h.bearer {
		if scheme, token, ok := strings.Cut(text, " "); ok && strings.EqualFold(scheme, "bearer") {
			text = strings.TrimSpace(token)
		}
		text = "Bearer " + text
	}
	return text, config.Header{Name: h.name, Value: text}.Validate()
}

// headers returns a function that gives the headers as they are at each call, or nil if there are none.
func (b *Builder) headers(flags config.Target) func() (metadata.MD, error) {
	var files []headerFile
	for _, h := range flags.HeaderFiles {
		files = append(files, headerFile{name: h.Name, file: credfile.File{Flag: "--rpc-header-file", Path: h.Value}})
	}
	if path := flags.BearerTokenFile; path != "" {
		files = append(files, headerFile{name: "authorization", file: credfile.File{Flag: "--bearer-token-file", Path: path}, bearer: true})
	}
	if len(files) == 0 && len(flags.Headers) == 0 {
		return nil
	}

	sources := make([]*credfile.Source[string], len(files))
	for i, h := range files {
		sources[i] = shared(b.values, h, credfile.Text(h.file, h.value, b.log))
	}
	return func() (metadata.MD, error) {
		md := metadata.MD{}
		for _, h := range flags.Headers {
			md.Append(h.Name, h.Value)
		}
		errs := make([]error, len(sources))
		for i, source := range sources {
			var value string
			value, errs[i] = source.Latest()
			md.Append(files[i].name, value)
		}
		return md, credfile.Combine(errs...)
	}
}
