// Package credfile reads certificates, keys and tokens from files that are rotated while the process runs.
package credfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"unicode"

	"go.uber.org/zap"
)

// maxSize is several times the size of a system's whole CA bundle.
const maxSize = 4 << 20

// File is a path, and the flag that gave it, for errors.
type File struct{ Flag, Path string }

func (f File) String() string { return fmt.Sprintf("%s %q", f.Flag, f.Path) }

func (f File) read() ([]byte, error) {
	file, err := os.OpenFile(f.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO with no writer must not block
	if err != nil {
		return nil, f.explain(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	switch {
	case err != nil:
		return nil, f.explain(err)
	case len(data) > maxSize:
		return nil, fmt.Errorf("%v: it is over 4 MiB; check the path", f)
	}
	return data, nil
}

func (f File) explain(err error) error {
	fix := "check the path"
	if errors.Is(err, fs.ErrPermission) {
		fix = fmt.Sprintf("let user %d read it", os.Getuid())
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if mayBeContents(f.Path) {
		// This message reaches logs, and with --wait-for-credentials any caller of /healthz.
		f.Path, fix = "[redacted]", "give the path of a file, not its contents; start a relative one with ./"
	}
	return fmt.Errorf("%v: %w; %s", f, err, fix)
}

// mayBeContents tells a token or a key, given by mistake, from the name of a file.
func mayBeContents(path string) bool {
	if filepath.IsAbs(path) || strings.HasPrefix(path, ".") {
		return false
	}
	extension := filepath.Ext(path)
	return strings.ContainsFunc(path, unicode.IsSpace) || len(path) >= 16 && (extension == "" || len(extension) > len(".token"))
}

// Source is a value that is kept in files. It is safe for concurrent use.
type Source[T any] struct {
	files []File
	parse func(contents [][]byte) (T, error)
	log   *zap.Logger

	mu      sync.Mutex
	value   T
	digest  [sha256.Size]byte // of the contents that gave value; zero until there is one
	failing bool
}

// Get reads the files and returns their value. Once there has been a good one it never fails: a rotation that
// is broken or half written keeps the last good value, and is logged once.
func (s *Source[T]) Get() (T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.reload()
	switch {
	case s.digest == [sha256.Size]byte{}:
		return s.value, err
	case err != nil && !s.failing:
		s.log.Warn("keeping the last good credential", zap.Error(err))
	case err == nil && s.failing:
		s.log.Info("the credential can be read again", zap.String("path", s.files[0].Path))
	}
	s.failing = err != nil
	return s.value, nil
}

func (s *Source[T]) reload() error {
	contents, hash := make([][]byte, len(s.files)), sha256.New()
	for i, file := range s.files {
		var err error
		if contents[i], err = file.read(); err != nil {
			return err
		}
		hash.Write(contents[i])
	}
	digest := [sha256.Size]byte(hash.Sum(nil))
	if digest == s.digest {
		return nil // parsing a key or a bundle costs more than a poll
	}
	value, err := s.parse(contents)
	if err == nil {
		s.value, s.digest = value, digest
	}
	return err
}
