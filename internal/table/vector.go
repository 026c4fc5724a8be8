package table

import (
	"encoding/binary"
	"math"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
)

// A dtype is the type of an array's elements, in NumPy's terms.
type dtype struct {
	kind      byte // f, i, u, b (bool), U (UTF-32), S (bytes), M (date) or m (duration)
	size      int  // in bytes
	bigEndian bool
	tick      float64 // seconds in one count of a date or a duration
}

var (
	dtypeForm = regexp.MustCompile(`^([<>|=]?)([a-zA-Z])(\d{1,7})(?:\[(\w+)\])?$`)
	ticks     = map[string]float64{"D": 86400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
)

// parseDtype reads a type such as "<f8". Its size is 0 if even that is unknown.
func parseDtype(text string) (d dtype, readable bool) {
	parts := dtypeForm.FindStringSubmatch(text)
	if parts == nil {
		return d, false
	}
	d = dtype{kind: parts[2][0], bigEndian: parts[1] == ">", tick: ticks[parts[4]]}
	d.size, _ = strconv.Atoi(parts[3]) // the form allows only a few digits
	switch d.kind {
	case 'U':
		d.size *= 4
		return d, d.size > 0
	case 'S':
		return d, d.size > 0
	case 'i', 'u', 'b':
		return d, d.size == 1 || d.size == 2 || d.size == 4 || d.size == 8
	case 'f':
		return d, d.size == 4 || d.size == 8
	case 'M', 'm':
		return d, d.size == 8 && d.tick > 0
	}
	return d, false
}

// A vector is one column of binary data, which is decoded as it is read.
type vector struct {
	dtype
	data   string
	stride int // bytes from one row to the next
	// If blockRows is not 0, each block of that many rows begins one element after the last.
	blockRows int
	origin    int64 // the earliest date
}

// floatVector returns a column that holds these numbers.
func floatVector(numbers []float64) vector {
	data := make([]byte, 0, 8*len(numbers))
	for _, x := range numbers {
		data = binary.LittleEndian.AppendUint64(data, math.Float64bits(x))
	}
	return vector{dtype: dtype{kind: 'f', size: 8}, data: string(data), stride: 8}
}

func (v *vector) element(row int) string {
	if v.blockRows > 0 {
		return v.data[row%v.blockRows*v.stride+row/v.blockRows*v.size:][:v.size]
	}
	return v.data[row*v.stride:][:v.size]
}

// unsigned returns up to eight bytes as one number.
func (d dtype) unsigned(element string) (w uint64) {
	if len(element) == 8 {
		w = word8(element)
	} else {
		for i := range len(element) {
			w |= uint64(element[i]) << (8 * i)
		}
	}
	if d.bigEndian {
		return bits.ReverseBytes64(w) >> (64 - 8*len(element))
	}
	return w
}

// notATime is NumPy's NaT.
const notATime = math.MinInt64

func (v *vector) isText() bool { return v.kind == 'U' || v.kind == 'S' }

// number returns a row's value, and whether it is a number or a gap. Dates and
// durations are in seconds.
func (v *vector) number(row int) (float64, bool) {
	if v.isText() {
		cell := v.text(row)
		if IsGap(cell) {
			return math.NaN(), true
		}
		return parseNumber(cell, '.')
	}
	w := v.unsigned(v.element(row))
	switch {
	case v.kind == 'f' && v.size == 8:
		return math.Float64frombits(w), true
	case v.kind == 'f':
		return float64(math.Float32frombits(uint32(w))), true
	case v.kind == 'i':
		spare := 64 - 8*v.size
		return float64(int64(w) << spare >> spare), true
	case v.tick == 0:
		return float64(w), true
	case int64(w) == notATime:
		return math.NaN(), true
	case v.tick < 1:
		return float64(int64(w)-v.origin) / math.Round(1/v.tick), true
	}
	return float64(int64(w)-v.origin) * v.tick, true
}

// copyTo is the fast path for NumPy's default types. It fills dst from a row on,
// or reports that it cannot.
func (v *vector) copyTo(dst []float64, from int) bool {
	if v.size != 8 || v.bigEndian || v.blockRows > 0 || v.kind != 'f' && v.kind != 'i' {
		return false
	}
	data, stride := v.data[from*v.stride:], v.stride
	if v.kind == 'f' {
		for i := range dst {
			dst[i] = math.Float64frombits(word8(data[i*stride : i*stride+8]))
		}
		return true
	}
	for i := range dst {
		dst[i] = float64(int64(word8(data[i*stride : i*stride+8])))
	}
	return true
}

func (v *vector) text(row int) string {
	switch element := v.element(row); {
	case v.kind == 'S':
		return strings.TrimSpace(strings.TrimRight(element, "\x00"))
	case v.kind == 'U':
		var text []rune
		for ; element != ""; element = element[4:] {
			if r := rune(v.unsigned(element[:4])); r != 0 {
				text = append(text, r)
			}
		}
		return strings.TrimSpace(string(text))
	case v.kind == 'i' && v.size == 8: // every digit, as it may be an id
		return strconv.FormatInt(int64(v.unsigned(element)), 10)
	}
	x, _ := v.number(row)
	return strconv.FormatFloat(x, 'g', -1, 64)
}

// countFromEarliest makes the earliest of a column of dates its origin.
func (v *vector) countFromEarliest(rows int) {
	v.origin = math.MaxInt64
	for row := range rows {
		if count := int64(v.unsigned(v.element(row))); count != notATime {
			v.origin = min(v.origin, count)
		}
	}
}
