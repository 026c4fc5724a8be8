// Package atomicfile replaces small files so that a reader, or a crash, finds
// either all of the old content or all of the new.
package atomicfile

import (
	"cmp"
	"os"
	"path/filepath"
)

// Suffix ends the name of a file that is still being written. One that a crash
// leaves is taken over by the next Write.
const Suffix = ".caliber-partial"

// Write replaces a file, creating its folder if need be. One process at a time
// may write a path.
func Write(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	partial := path + Suffix
	_ = os.Remove(partial)
	f, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(partial)
	_, err = f.Write(content)
	if err = cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(partial, path)
}
