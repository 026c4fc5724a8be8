package run

import (
	"archive/zip"
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/caliber/caliber/learn"
)

// An .npz file is a zip archive of .npy arrays. It is written here, a row at a
// time and uncompressed, because a replay is too large to copy or deflate. The
// reader knows what each header must be, and so trusts no size in the file.

const headerSize = 128

// header is the start of an .npy array as NumPy writes it, in version 1.0.
func header(dtype, shape string) string {
	const magic = "\x93NUMPY\x01\x00\x76\x00" // ends with the length of the rest
	fields := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", dtype, shape)
	return fmt.Sprintf("%s%-*s\n", magic, headerSize-len(magic)-1, fields)
}

// headerOf describes a value of a learn.State.
func headerOf(value any) string {
	switch v := value.(type) {
	case []float32:
		return header("<f4", fmt.Sprint(len(v), ","))
	case []float64:
		return header("<f8", fmt.Sprint(len(v), ","))
	case *float64:
		return header("<f8", "")
	case *int:
		return header("<i8", "")
	case *uint64:
		return header("<u8", "")
	case *bool:
		return header("|b1", "")
	}
	panic(fmt.Sprintf("run: a state holds a %T", value))
}

type float interface{ float32 | float64 }

func tableHeader[T float](rows, width int) string {
	return header(fmt.Sprint("<f", binary.Size(T(0))), fmt.Sprint(rows, ", ", width))
}

func createArray(archive *zip.Writer, name, header string) (io.Writer, error) {
	w, err := archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: zip.Store})
	if err != nil {
		return nil, err
	}
	_, err = io.WriteString(w, header)
	return w, err
}

func writeState(archive *zip.Writer, state learn.State) error {
	for _, name := range slices.Sorted(maps.Keys(state)) {
		value := state[name]
		w, err := createArray(archive, name, headerOf(value))
		if err != nil {
			return err
		}
		if n, ok := value.(*int); ok {
			value = int64(*n)
		}
		if err := binary.Write(w, binary.LittleEndian, value); err != nil {
			return err
		}
	}
	return nil
}

func writeTable[T float](archive *zip.Writer, name string, count, width int, rows iter.Seq[[]T]) error {
	w, err := createArray(archive, name, tableHeader[T](count, width))
	if err != nil {
		return err
	}
	var block []byte
	for row := range rows {
		if block, err = binary.Append(block, binary.LittleEndian, row); err != nil {
			return err
		}
		if len(block) > 1<<16 {
			if _, err := w.Write(block); err != nil {
				return err
			}
			block = block[:0]
		}
	}
	_, err = w.Write(block)
	return err
}

// errShape marks an array that is sound but was made with other settings.
var errShape = errors.New("has another size or type")

// readArray checks an array's header, passes its data to read, and then
// checks its checksum.
func readArray(archive *zip.Reader, name string, header func(dataSize int64) string, read func(io.Reader) error) error {
	file, err := archive.Open(name + ".npy")
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	r := bufio.NewReaderSize(file, 1<<16)
	found, err := r.Peek(headerSize)
	if err == nil && string(found) != header(info.Size()-headerSize) {
		err = errShape
	}
	if err == nil {
		_, _ = r.Discard(headerSize) // they are buffered
		err = read(r)
	}
	if err == nil || errors.Is(err, errShape) {
		if _, damage := io.Copy(io.Discard, r); damage != nil {
			err = damage
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// readState fills the state from the arrays of the same names.
func readState(archive *zip.Reader, state learn.State) error {
	for _, name := range slices.Sorted(maps.Keys(state)) {
		value := state[name]
		err := readArray(archive, name, func(int64) string { return headerOf(value) }, func(r io.Reader) error {
			n, ok := value.(*int)
			if !ok {
				return binary.Read(r, binary.LittleEndian, value)
			}
			var wide int64
			err := binary.Read(r, binary.LittleEndian, &wide)
			*n = int(wide)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// readTable fills one row from next for each row of a table of that width.
func readTable[T float](archive *zip.Reader, name string, width int, next func() []T) error {
	rowSize, rows := width*binary.Size(T(0)), 0
	header := func(dataSize int64) string {
		if width > 0 {
			rows = int(dataSize) / rowSize
		}
		return tableHeader[T](rows, width)
	}
	return readArray(archive, name, header, func(r io.Reader) error {
		row := make([]byte, rowSize)
		for range rows {
			if _, err := io.ReadFull(r, row); err != nil {
				return err
			}
			if _, err := binary.Decode(row, binary.LittleEndian, next()); err != nil {
				return err
			}
		}
		return nil
	})
}
