package manifest

import (
	"bytes"
	"slices"

	"golang.org/x/text/encoding"
)

// Change is what the edits make of one file.
type Change struct {
	Name string
	// Pieces add up to the file's whole text, in UTF-8. None holds more than one document.
	Pieces []Piece

	encoding encoding.Encoding
}

// Piece is a part of a file, before and after the edits.
type Piece struct{ Old, New []byte }

// Changes returns the files whose text the edits change, in the order that they were added.
func (o *Output) Changes() []Change {
	var all []Change
	for _, p := range o.parts {
		if p.opensFile {
			all = append(all, Change{Name: p.file, encoding: p.encoding})
		}
		c := &all[len(all)-1]
		c.Pieces = append(c.Pieces, Piece{p.head, p.head})
		c.Pieces = append(c.Pieces, p.pieces...)
	}
	return slices.DeleteFunc(all, func(c Change) bool {
		return !slices.ContainsFunc(c.Pieces, func(p Piece) bool { return !bytes.Equal(p.Old, p.New) })
	})
}

// Contents returns the file before and after the edits, in the encoding that it was read in.
func (c Change) Contents() (before, after []byte, err error) {
	var olds, news [][]byte
	for _, p := range c.Pieces {
		olds, news = append(olds, p.Old), append(news, p.New)
	}
	before, after = slices.Concat(olds...), slices.Concat(news...)
	if c.encoding == encoding.Nop {
		return before, after, nil
	}
	if before, err = c.encoding.NewEncoder().Bytes(before); err == nil {
		after, err = c.encoding.NewEncoder().Bytes(after)
	}
	return before, after, err
}
