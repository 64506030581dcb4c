package credfile

import (
	"fmt"
	"strings"

	"go.uber.org/zap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text returns the source of a file's contents, trimmed, as check accepts or rewrites them.
func Text(file File, check func(string) (string, error), log *zap.Logger) *Source[string] {
	return newSource(0, []File{file}, log, func(texts []string) (string, error) {
		text := strings.TrimSpace(texts[0])
		if text == "" {
			return "", fmt.Errorf("%v: it is empty; write the value to it", file)
		}
		text, err := check(text)
		if err != nil {
			return "", fmt.Errorf("%v: %w", file, err)
		}
		return text, nil
	})
}

// decode reads UTF-8, or the UTF-16 that PowerShell writes.
func decode(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what it cannot read
	return string(text)
}
