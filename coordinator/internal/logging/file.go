package logging

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tenon/coordinator/internal/events"
)

// keptFiles is how many full logs stay, as dbt.log.1 and onward.
const keptFiles = 5

// File is the sink behind dbt.log.
type File struct {
	*Writer
	rotating *rotatingFile
}

// OpenFile appends to dbt.log in dir, starting a new file whenever it passes
// maxBytes. Zero means never.
func OpenFile(dir string, maxBytes int64, settings Settings) (*File, error) {
	rotating := &rotatingFile{path: filepath.Join(dir, "dbt.log"), maxBytes: maxBytes}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	if err := rotating.open(); err != nil {
		return nil, err
	}
	file := &File{NewWriter(rotating, settings), rotating}
	if settings.Format == "debug" {
		rule := strings.Repeat("=", 30)
		file.mu.Lock()
		defer file.mu.Unlock()
		file.pending = fmt.Appendf(nil, "\n\n%s %s | %s %s\n", rule, time.Now().Format(time.DateTime), settings.InvocationID, rule)
	}
	return file, nil
}

// Write leaves out requested output that is below the file's level.
func (f *File) Write(event *events.Event) {
	if f.Wants(event.Level) {
		f.Writer.Write(event)
	}
}

// Close writes what is waiting.
func (f *File) Close() error {
	f.Flush()
	return f.rotating.file.Close()
}

type rotatingFile struct {
	path     string
	maxBytes int64
	file     *os.File
	size     int64
}

func (r *rotatingFile) open() (err error) {
	if r.file, err = os.OpenFile(r.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666); err != nil {
		return err
	}
	info, err := r.file.Stat()
	if err == nil {
		r.size = info.Size()
	}
	return err
}

func (r *rotatingFile) Write(lines []byte) (int, error) {
	if r.maxBytes > 0 && r.size > 0 && r.size+int64(len(lines)) > r.maxBytes {
		if err := r.rotate(); err != nil {
			return 0, err
		}
	}
	n, err := r.file.Write(lines)
	r.size += int64(n)
	return n, err
}

func (r *rotatingFile) rotate() error {
	r.file.Close()
	// Older files may be missing, or moved already by a run beside this one.
	for n := keptFiles - 1; n > 0; n-- {
		_ = os.Rename(fmt.Sprintf("%s.%d", r.path, n), fmt.Sprintf("%s.%d", r.path, n+1))
	}
	_ = os.Rename(r.path, r.path+".1")
	return r.open()
}
