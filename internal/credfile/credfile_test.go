package credfile_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"go.uber.org/zap"

	"github.com/healthbridge/healthbridge/internal/credfile"
	"github.com/healthbridge/healthbridge/internal/testing/pki"
)

func write(t *testing.T, text string) credfile.File {
	t.Helper()
	file := credfile.File{Flag: "--flag", Path: filepath.Join(t.TempDir(), "file")}
	if err := os.WriteFile(file.Path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	lineEnd := func(end string) func(string) string {
		return func(text string) string { return strings.ReplaceAll(text, "\n", end) }
	}
	wide := func(order binary.ByteOrder) func(string) string {
		return func(text string) string {
			data, _ := binary.Append(nil, order, utf16.Encode([]rune("\ufeff"+text)))
			return string(data)
		}
	}
	first, second := pki.NewCA(t), pki.NewCA(t)
	both := first.Pool.Clone()
	both.AddCert(second.Leaf)

	for name, save := range map[string]func(string) string{
		"CRLF": lineEnd("\r\n"), "CR": lineEnd("\r"), "trailing spaces": lineEnd(" \t\n"), "indented": lineEnd("\n    "), "double-spaced": lineEnd("\n\n"),
		"no last line end": strings.TrimSpace,
		"a mark in each":   func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n-----B", "\n\ufeff-----B") },
		"UTF-16LE":         wide(binary.LittleEndian), "UTF-16BE": wide(binary.BigEndian),
	} {
		pool, err := credfile.CertPool(write(t, save(string(first.CertPEM)+string(second.CertPEM))), zap.NewNop()).Get()
		if err != nil || !pool.Equal(both) {
			t.Errorf("%s: the bundle is not both CAs: %v", name, err)
		}
		joined := write(t, save("Bag Attributes\n"+string(first.KeyPEM)+string(first.CertPEM)))
		if pair, err := credfile.KeyPair(joined, joined, zap.NewNop()).Get(); err != nil || !pair.Leaf.Equal(first.Leaf) {
			t.Errorf("%s: the pair is not the one written: %v", name, err)
		}
		same := func(text string) (string, error) { return text, nil }
		if token, err := credfile.Text(write(t, save("a token\n")), same, zap.NewNop()).Get(); err != nil || token != "a token" {
			t.Errorf("%s: the token is %q, %v", name, token, err)
		}
	}
}

// A writer that is caught part of the way through the second certificate must not shrink the bundle to the first.
func TestAHalfWrittenBundleIsRefused(t *testing.T) {
	first, second := pki.NewCA(t), pki.NewCA(t)
	for n := 1; n < len(bytes.TrimSpace(second.CertPEM)); n += 7 {
		if _, err := credfile.CertPool(write(t, string(first.CertPEM)+string(second.CertPEM[:n])), zap.NewNop()).Get(); err == nil {
			t.Errorf("it was accepted with %d bytes of its second certificate", n)
		}
	}
}

func TestASecretGivenAsAPathIsNotRepeated(t *testing.T) {
	for path, shown := range map[string]bool{
		"Bearer hunter2": false, "eyJhbGciOiJI.eyJzdWIiOiIx.SflKxwRJSMeK": false, "c2VjcmV0/c2VjcmV0cw==": false, string(pki.NewCA(t).KeyPEM): false,
		"token": true, "certs/company-root-ca.pem": true, "/no/such folder/token": true, "./no/such/folder/token": true,
	} {
		_, err := credfile.CertPool(credfile.File{Flag: "--flag", Path: path}, zap.NewNop()).Get()
		if err == nil || strings.Contains(err.Error(), "[redacted]") == shown || strings.Contains(err.Error(), path[:5]) != shown {
			t.Errorf("%q: %v", path, err)
		}
	}
}

func TestFilesThatWereJoinedWithTheirMarksLoadWhole(t *testing.T) {
	first, second := pki.NewCA(t), pki.NewCA(t)
	both := first.Pool.Clone()
	both.AddCert(second.Leaf)
	for _, one := range []string{string(first.CertPEM), strings.TrimSpace(string(first.CertPEM))} {
		joined := "\ufeff" + one + "\ufeff" + string(second.CertPEM)
		wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(joined)))
		for _, text := range []string{joined, string(wide), joined[len("\ufeff"):]} {
			if pool, err := credfile.CertPool(write(t, text), zap.NewNop()).Get(); err != nil || !pool.Equal(both) {
				t.Errorf("%.20q: the bundle is not both CAs: %v", text, err)
			}
		}
	}
}
