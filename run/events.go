package run

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/caliber/caliber/learn"
)

// Field numbers in TensorBoard's event.proto and summary.proto.
const (
	eventWallTime    = 1
	eventStep        = 2
	eventFileVersion = 3
	eventSummary     = 5
	summaryValue     = 1
	valueTag         = 1
	valueSimple      = 2
)

// firstEvent is the record that opens an events file.
func firstEvent() []byte {
	return record(appendField(newEvent(), eventFileVersion, []byte("brain.Event:2")))
}

// scalarsEvent is the record of some figures at a step.
func scalarsEvent(step int, scalars []learn.Measure) []byte {
	var summary []byte
	for _, scalar := range scalars {
		value := appendField(nil, valueTag, []byte(scalar.Name))
		value = protowire.AppendTag(value, valueSimple, protowire.Fixed32Type)
		value = protowire.AppendFixed32(value, math.Float32bits(float32(scalar.Value)))
		summary = appendField(summary, summaryValue, value)
	}
	event := protowire.AppendTag(newEvent(), eventStep, protowire.VarintType)
	event = protowire.AppendVarint(event, uint64(step))
	return record(appendField(event, eventSummary, summary))
}

func newEvent() []byte {
	seconds := float64(time.Now().UnixMicro()) / 1e6
	return protowire.AppendFixed64(protowire.AppendTag(nil, eventWallTime, protowire.Fixed64Type), math.Float64bits(seconds))
}

func appendField(message []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, field, protowire.BytesType), value)
}

// record frames data as a TFRecord: its length and itself, each followed by a checksum.
func record(data []byte) []byte {
	length := binary.LittleEndian.AppendUint64(nil, uint64(len(data)))
	return appendChecked(appendChecked(nil, length), data)
}

func appendChecked(dst, data []byte) []byte {
	sum := crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
	return binary.LittleEndian.AppendUint32(append(dst, data...), (sum>>15|sum<<17)+0xa282ead8)
}
