package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"time"
)

// file is an entry of an archive. A name that ends in a slash is a folder.
type file struct {
	name    string
	mode    int64
	content []byte
}

// archive returns a compressed tar file that holds nothing of this machine: no owner, umask or clock.
func archive(files []file, modified time.Time) ([]byte, error) {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	w := tar.NewWriter(compressor)
	for _, f := range files {
		if err := w.WriteHeader(&tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.content)), ModTime: modified}); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), compressor.Close())
	return out.Bytes(), err
}

// withFolders puts the folders that lead to each file before it. A runtime may otherwise make them with any mode.
func withFolders(files []file) (all []file) {
	for _, f := range files {
		for i, c := range f.name {
			if c == '/' {
				all = append(all, file{name: f.name[:i+1], mode: 0o755})
			}
		}
		all = append(all, f)
	}
	return all
}
