package credfile

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"go.uber.org/zap"
)

// KeyPair returns the source of a certificate chain and its private key.
func KeyPair(cert, key File, log *zap.Logger) *Source[*tls.Certificate] {
	return newSource(Identity, []File{cert, key}, log, func(texts []string) (*tls.Certificate, error) {
		certPEM, err := cleanPEM(texts[0], "CERTIFICATE")
		if err != nil {
			return nil, fmt.Errorf("%v: %w", cert, err)
		}
		keyPEM, err := cleanPEM(texts[1], "PRIVATE KEY")
		if err != nil {
			return nil, fmt.Errorf("%v: %w", key, err)
		}
		if bytes.Contains(keyPEM, []byte("ENCRYPTED PRIVATE KEY")) || bytes.Contains(keyPEM, []byte("4,ENCRYPTED")) {
			return nil, fmt.Errorf("%v: the key is encrypted; decrypt it with `openssl pkey`", key)
		}
		pair, err := tls.X509KeyPair(certPEM, keyPEM)
		if err != nil {
			return nil, fmt.Errorf("%v and %v: %w; give a certificate, first in its chain, and its own key", cert, key, err)
		}
		return &pair, nil
	})
}

// CertPool returns the source of a bundle of CA certificates.
func CertPool(file File, log *zap.Logger) *Source[*x509.CertPool] {
	return newSource(Roots, []File{file}, log, func(texts []string) (*x509.CertPool, error) {
		bundle, err := cleanPEM(texts[0], "CERTIFICATE")
		if err != nil {
			return nil, fmt.Errorf("%v: %w", file, err)
		}
		pool := x509.NewCertPool()
		if !pool.AppendCertsFromPEM(bundle) {
			return nil, fmt.Errorf("%v: none of its certificates can be parsed; write it again", file)
		}
		return pool, nil
	})
}

// cleanPEM undoes what editors do to PEM, and checks that the result is whole and has a block of the wanted
// type. encoding/pem skips a broken block in silence, which would turn half a bundle into a smaller one.
func cleanPEM(text, want string) ([]byte, error) {
	var clean bytes.Buffer
	for line := range strings.FieldsFuncSeq(text, endsLine) {
		clean.WriteString(strings.TrimSpace(line) + "\n")
	}
	begun := bytes.Count(append([]byte("\n"), clean.Bytes()...), []byte("\n-----BEGIN"))

	blocks, found := 0, false
	block, rest := pem.Decode(clean.Bytes())
	for ; block != nil; block, rest = pem.Decode(rest) {
		blocks, found = blocks+1, found || strings.HasSuffix(block.Type, want)
	}
	switch {
	case len(bytes.TrimSpace(clean.Bytes())) == 0:
		return nil, errors.New("it is empty; write the PEM text to it")
	case blocks < begun || bytes.HasPrefix(rest, []byte("-")):
		return nil, errors.New("a PEM block in it is cut short or damaged; write it again")
	case blocks == 0:
		return nil, errors.New("it is not PEM; convert DER or PKCS #12 with openssl, and decode base64")
	case !found:
		return nil, fmt.Errorf("it has no %s block; check that it is the right file for this flag", want)
	}
	return clean.Bytes(), nil
}

// endsLine counts a byte-order mark, since a bundle that was made by joining files has one where each began.
func endsLine(r rune) bool { return r == '\n' || r == '\r' || r == '\ufeff' }
