// Package atomicfile replaces files so that a reader, or a crash, finds either
// all of the old content or all of the new. One process at a time may write a path.
package atomicfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Suffix ends the name of a file that is still being written. One that a crash
// leaves is taken over by the next write.
const Suffix = ".caliber-partial"

// Write replaces a file, creating its folder if need be.
func Write(path string, content []byte) error { return StreamTo(path, writing(content)) }

// StreamTo is Stream for a path, whose folder it creates if need be.
func StreamTo(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	dir, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return Stream(dir, filepath.Base(path), write)
}

// WriteIn replaces a file in dir.
func WriteIn(dir *os.Root, name string, content []byte) error {
	return Stream(dir, name, writing(content))
}

func writing(content []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}
}

// Stream replaces a file in dir with what write produces, unless write fails.
func Stream(dir *os.Root, name string, write func(io.Writer) error) error {
	return replace(dir, name, func(file *os.File) error {
		w := bufio.NewWriterSize(file, 1<<16)
		return cmp.Or(write(w), w.Flush(), file.Sync())
	})
}

// WriteUnsynced is WriteIn without the wait for the disk, for a file that can be
// made again: a power cut may leave it empty.
func WriteUnsynced(dir *os.Root, name string, content []byte) error {
	return replace(dir, name, func(file *os.File) error { return writing(content)(file) })
}

func replace(dir *os.Root, name string, write func(*os.File) error) error {
	partial := name + Suffix
	if err := create(dir, partial, write); err != nil {
		_ = dir.Remove(partial) // to free a full disk; the next write removes it too
		return fmt.Errorf("writing %s: %w", filepath.Join(dir.Name(), name), err)
	}
	if err := dir.Rename(partial, name); err != nil {
		return fmt.Errorf("%s %w, so its new content is in %s: %w", filepath.Join(dir.Name(), name), ErrNotReplaced, partial, err)
	}
	return nil
}

// ErrNotReplaced is in the error of a write that was complete but could not take
// the file's place, as on Windows while another program has the file open.
var ErrNotReplaced = errors.New("cannot be replaced")

// Open opens a file for reading so that it can be replaced meanwhile. On Windows
// a Root opens files with FILE_SHARE_DELETE, which os.Open does not.
func Open(path string) (*os.File, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	return os.OpenInRoot(filepath.Dir(target), filepath.Base(target))
}

// create writes a new file, never through a link that has its name.
func create(dir *os.Root, name string, write func(*os.File) error) error {
	if err := dir.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	return cmp.Or(write(file), file.Close())
}
