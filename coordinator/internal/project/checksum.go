package project

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"os"
	"strings"

	"tenon/coordinator/internal/py"
)

// Checksum is dbt's digest of a source file: that of its words, with one space between them.
func Checksum(text string) string {
	words := make([]byte, 0, len(text))
	for word := range strings.FieldsFuncSeq(text, py.IsSpace) {
		words = append(append(words, word...), ' ')
	}
	sum := sha256.Sum256(words[:max(len(words)-1, 0)])
	return hex.EncodeToString(sum[:])
}

// seedChecksum is dbt's digest of a seed, taken in constant memory. dbt gives up
// on large seeds, and so misses their changes.
func seedChecksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest := &seedDigest{hash: sha256.New()}
	if _, err := io.Copy(digest, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(digest.hash.Sum(nil)), nil
}

// seedDigest hashes text without the space around it, and with every line end as "\n".
type seedDigest struct {
	hash    hash.Hash
	started bool
	// held is the space last seen, which counts only if more text follows.
	held []byte
}

func (d *seedDigest) Write(chunk []byte) (int, error) {
	text := chunk
	if !d.started {
		text = bytes.TrimLeftFunc(text, py.IsSpace)
		d.started = len(text) > 0
	}
	body := bytes.TrimRightFunc(text, py.IsSpace)
	if len(body) == 0 {
		d.held = append(d.held, text...)
		return len(chunk), nil
	}
	// Joined, so that a "\r\n" which straddles two chunks is still one line end.
	lines := append(d.held, body...)
	if bytes.IndexByte(lines, '\r') >= 0 {
		lines = bytes.ReplaceAll(bytes.ReplaceAll(lines, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	d.hash.Write(lines)
	d.held = append(lines[:0], text[len(body):]...)
	return len(chunk), nil
}
