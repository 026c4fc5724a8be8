package table

import (
	"archive/zip"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/text/encoding/charmap"
)

const (
	arrayMagic = "\x93NUMPY"
	zipMagic   = "PK\x03\x04"
)

// An array is a NumPy array, or one field of a structured array.
type array struct {
	name    string
	kind    string // its dtype, such as "<f8"
	shape   []int
	fortran bool
	data    string
	record  int // bytes in a row of the structured array that it is part of, or 0
}

var (
	arrayHeader = regexp.MustCompile(`^\{\s*'descr':\s*(?:'([^']*)'|\[(.*)\]),\s*'fortran_order':\s*(True|False),\s*'shape':\s*\(([\dL, ]*)\)`)
	arrayField  = regexp.MustCompile(`^\((?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"), '([^']*)'(?:, \(([\dL, ]*)\))?\)(?:, |$)`)

	errDamaged = errors.New("has a damaged .npy header")
	errShort   = errors.New("is cut short")
)

// readArrays returns the array of a .npy file, the fields of a structured one,
// or the arrays of a pickled dictionary. Its errors read after a file's name.
func readArrays(file string) ([]array, error) {
	if len(file) < 12 || !strings.HasPrefix(file, arrayMagic) {
		return nil, errDamaged
	}
	version, start := file[6], 12
	if version == 1 {
		start = 10
	}
	end := start + int(dtype{}.unsigned(file[8:start]))
	if end < start || end > len(file) {
		return nil, errShort
	}
	header := file[start:end]
	if version < 3 {
		header, _ = charmap.ISO8859_1.NewDecoder().String(header) // every byte is a letter
	}
	parts := arrayHeader.FindStringSubmatch(header)
	if parts == nil {
		return nil, errDamaged
	}
	whole := array{kind: parts[1], shape: parseShape(parts[4]), fortran: parts[3] == "True", data: file[end:]}
	switch {
	case whole.kind == "|O" && len(whole.shape) == 0:
		return unpickle(whole.data)
	case whole.kind != "":
		return []array{whole}, nil
	case len(whole.shape) > 1:
		return nil, fmt.Errorf("is a structured array of shape %v; it must have one axis", whole.shape)
	}
	return whole.fields(parts[2])
}

func parseShape(text string) (shape []int) {
	for _, field := range strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.ParseInt(field, 10, 32) // the largest if it overflows
		shape = append(shape, int(n))
	}
	return shape
}

// fields divides a structured array by its list of names, types and shapes. If it has
// no axis, it is a single record, and each field is a whole array.
func (a array) fields(list string) (fields []array, err error) {
	offset := 0
	for list != "" {
		parts := arrayField.FindStringSubmatch(list)
		if parts == nil {
			return nil, errors.New("is a structured array with nested fields; save one field for each column")
		}
		list = list[len(parts[0]):]
		field := array{name: unescape(parts[1] + parts[2]), kind: parts[3], shape: slices.Concat(a.shape, parseShape(parts[4]))}
		element, _ := parseDtype(field.kind)
		if element.size == 0 {
			return nil, fmt.Errorf("holds Python objects in %.40q; convert them to numbers or str before saving", field.name)
		}
		end := float64(offset) + float64(element.size)*product(field.shape[len(a.shape):])
		if end > float64(len(a.data)) {
			return nil, errShort
		}
		field.data, offset = a.data[offset:], int(end)
		if element.kind != 'V' || field.name != "" { // or it is padding
			fields = append(fields, field)
		}
	}
	if float64(offset)*product(a.shape) > float64(len(a.data)) {
		return nil, errShort
	}
	for i := range fields {
		fields[i].record = offset * len(a.shape)
	}
	return fields, nil
}

// unescape reads the inside of one of Python's string literals.
func unescape(literal string) string {
	var text []rune
	for literal != "" {
		r, _, tail, err := strconv.UnquoteChar(literal, '\'')
		if err != nil { // a bare quote
			r, tail = rune(literal[0]), literal[1:]
		}
		text, literal = append(text, r), tail
	}
	return string(text)
}

// product is a float so that it cannot overflow.
func product(shape []int) float64 {
	n := 1.0
	for _, length := range shape {
		n = min(n*float64(length), 1e18)
	}
	return n
}

// check returns an array's type, or an error that reads after its name.
func (a array) check() (dtype, error) {
	element, readable := parseDtype(a.kind)
	switch n := product(a.shape); {
	case !readable:
		return element, fmt.Errorf("holds type %.20s, and not real numbers, text or times", a.kind)
	case n == 0:
		return element, errors.New("is empty")
	case n*float64(element.size) > float64(len(a.data)):
		return element, fmt.Errorf("is cut short: its shape is %v, but it has only %d bytes of data", a.shape, len(a.data))
	}
	return element, nil
}

// strides returns the bytes from one index to the next, for each axis.
func (a array) strides(element dtype) []int {
	strides, step := make([]int, len(a.shape)), element.size
	for i := range a.shape {
		axis := len(a.shape) - 1 - i
		if a.fortran {
			axis = i
		}
		strides[axis], step = step, step*a.shape[axis]
	}
	if a.record > 0 {
		strides[0] = a.record
	}
	return strides
}

// parseArray reads a .npy file.
func (t *Table) parseArray(file string) error {
	arrays, err := readArrays(file)
	if err != nil {
		return fmt.Errorf("%s %w", t.Source, err)
	}
	if len(arrays) == 1 && arrays[0].name == "" {
		return t.takePlain(arrays[0])
	}
	return t.takeNamed(arrays)
}

// parseArchive reads a .npz file.
func (t *Table) parseArchive(file string) error {
	archive, err := zip.NewReader(strings.NewReader(file), int64(len(file)))
	if err != nil || !slices.ContainsFunc(archive.File, func(f *zip.File) bool { return strings.HasSuffix(f.Name, ".npy") }) {
		return fmt.Errorf("%s is not a text table or a whole .npz archive; export it as CSV", t.Source)
	}
	total := 0.0
	for _, member := range archive.File {
		total += float64(member.UncompressedSize64)
	}
	if total > MaxBytes {
		return tooLarge(t.Source + ", unpacked,")
	}
	var all []array
	for _, member := range archive.File {
		name, isArray := strings.CutSuffix(member.Name, ".npy")
		if !isArray {
			continue
		}
		content, err := unpack(member, file)
		if err != nil {
			return fmt.Errorf("%s, %.40s: %w", t.Source, name, err)
		}
		arrays, err := readArrays(content)
		if err != nil {
			t.unused = append(t.unused, fmt.Sprintf("%.40s %v", name, err))
		}
		if len(arrays) == 1 && arrays[0].name == "" {
			if len(archive.File) == 1 && (len(arrays[0].shape) > 1 || name == "arr_0") {
				return t.takePlain(arrays[0])
			}
			arrays[0].name = name
		}
		all = append(all, arrays...)
	}
	return t.takeNamed(all)
}

// unpack returns a member of an archive, without a copy if it is stored as it is.
func unpack(member *zip.File, archive string) (string, error) {
	if start, err := member.DataOffset(); err == nil && start >= 0 && member.Method == zip.Store && uint64(start)+member.UncompressedSize64 <= uint64(len(archive)) {
		content := archive[start:][:member.UncompressedSize64]
		if crc32.ChecksumIEEE(unsafe.Slice(unsafe.StringData(content), len(content))) != member.CRC32 {
			return "", zip.ErrChecksum
		}
		return content, nil
	}
	r, err := member.Open()
	if err != nil {
		return "", err
	}
	defer func() { _ = r.Close() }()
	var content strings.Builder
	content.Grow(int(min(member.UncompressedSize64, 1024*min(member.CompressedSize64, 1<<18)))) // the sizes may be false
	_, err = io.Copy(&content, r)
	return content.String(), err
}

// takePlain makes a table without names of an array with axes (row),
// (row, column) or (block, row, column).
func (t *Table) takePlain(a array) error {
	if len(a.shape) < 1 || len(a.shape) > 3 {
		return fmt.Errorf("%s has shape %v; it must have 1 to 3 axes", t.Source, a.shape)
	}
	element, err := a.check()
	if err != nil {
		return fmt.Errorf("%s %w", t.Source, err)
	}
	strides := a.strides(element)
	column, last := vector{dtype: element, stride: strides[0]}, len(a.shape)-1
	t.rows, t.width = a.shape[0], 1
	if last > 0 {
		t.width = a.shape[last]
	}
	if last == 2 {
		t.rows, t.BlockRows, column.stride = a.shape[0]*a.shape[1], a.shape[1], strides[1]
		if a.fortran {
			column.blockRows = t.BlockRows
		}
	}
	if t.width > MaxColumns {
		return t.tooWide()
	}
	for i := range t.width {
		column.data = a.data[i*strides[last]:]
		t.add(column)
	}
	return nil
}

// takeNamed makes columns of the arrays that have the commonest length, weighted
// by the length. An array with more axes gives name[0], name[1], ...
func (t *Table) takeNamed(arrays []array) error {
	votes := map[int]float64{}
	for _, a := range arrays {
		if _, err := a.check(); err == nil && len(a.shape) > 0 {
			votes[a.shape[0]] += float64(a.shape[0])
			if votes[a.shape[0]] > votes[t.rows] {
				t.rows = a.shape[0]
			}
		}
	}
	for _, a := range arrays {
		switch element, err := a.check(); {
		case err != nil:
			t.unused = append(t.unused, fmt.Sprintf("%.40s %v", a.name, err))
		case len(a.shape) > 0 && a.shape[0] == t.rows:
			if float64(len(t.Names))+product(a.shape[1:]) > MaxColumns {
				return t.tooWide()
			}
			strides := a.strides(element)
			t.addComponents(a.name, vector{dtype: element, data: a.data, stride: strides[0]}, a.shape[1:], strides[1:])
		case product(a.shape) == 1:
			scalar := vector{dtype: element, data: a.data}
			t.Preamble = append(t.Preamble, []string{a.name, scalar.text(0)})
		default:
			t.unused = append(t.unused, fmt.Sprintf("%.40s has %d rows, not %d", a.name, a.shape[0], t.rows))
		}
	}
	t.width = len(t.Names)
	if t.width == 0 {
		return errors.New(strings.Join(slices.Concat([]string{t.Source + " has no array of numbers"}, t.unused[:min(3, len(t.unused))]), "; "))
	}
	return nil
}

// addComponents adds a column for each index into the axes that remain.
func (t *Table) addComponents(name string, column vector, shape, strides []int) {
	if product(shape) == 1 {
		if column.tick > 0 {
			name += " (s)"
		}
		t.Names = append(t.Names, strings.ToValidUTF8(name, "\uFFFD"))
		t.add(column)
		return
	}
	data := column.data
	for i := range shape[0] {
		column.data = data[i*strides[0]:]
		t.addComponents(name+"["+strconv.Itoa(i)+"]", column, shape[1:], strides[1:])
	}
}

func (t *Table) add(column vector) {
	if column.kind == 'M' {
		column.countFromEarliest(t.rows)
	}
	t.binary = append(t.binary, column)
}
