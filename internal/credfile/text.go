package credfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"unicode/utf16"

	"go.uber.org/zap"
)

// Text returns the source of a file's contents, trimmed, as check accepts or rewrites them.
func Text(file File, check func(string) (string, error), log *zap.Logger) *Source[string] {
	return &Source[string]{files: []File{file}, log: log, parse: func(contents [][]byte) (string, error) {
		text := strings.TrimSpace(decodeText(contents[0]))
		if text == "" {
			return "", fmt.Errorf("%v: it is empty; write the value to it", file)
		}
		text, err := check(text)
		if err != nil {
			return "", fmt.Errorf("%v: %w", file, err)
		}
		return text, nil
	}}
}

// decodeText reads UTF-8, or the UTF-16 that PowerShell writes. It drops byte-order marks wherever they are,
// since bundles are made by joining files.
func decodeText(data []byte) string {
	text := string(data)
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		text = decodeUTF16(data, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		text = decodeUTF16(data, binary.BigEndian)
	}
	return strings.ReplaceAll(text, "\ufeff", "")
}

func decodeUTF16(data []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}
