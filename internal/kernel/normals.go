package kernel

import "math"

// normalGroup numbers come from 16 pairs of hashes: 16 cosines, then 16 sines.
const normalGroup = 32

var counters = [normalGroup]uint32{
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
	16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
}

// Normals fills dst with the start of the key's stream of standard normal
// numbers: the Box-Muller transform, in single precision, of a keyed hash of
// each number's position. The tails reach 6.5.
func Normals(dst []float64, key uint64) {
	low, high := uint32(key), uint32(key>>32)
	whole := len(dst) / normalGroup * normalGroup
	if whole > 0 {
		normalGroups(dst[:whole], low, high)
	}
	if whole < len(dst) {
		var last [normalGroup]float64
		normalGroups(last[:], low+uint32(whole), high)
		copy(dst[whole:], last[:])
	}
}

func normalGroups(dst []float64, low, high uint32) {
	if active != pathPortable {
		normals(dst, &counters[0], low, high)
		return
	}
	for group := 0; group < len(dst); group += normalGroup {
		for i := group; i < group+normalGroup/2; i++ {
			first, second := hash(low+uint32(i), high), hash(low+uint32(i+normalGroup/2), high)
			radius := math.Sqrt(-2 * math.Log(float64(float32(first>>1|1))*0x1p-31))
			sin, cos := math.Sincos(float64(int32(second)) * (math.Pi * 0x1p-32))
			if first&1 == 1 {
				cos = -cos
			}
			dst[i], dst[i+normalGroup/2] = radius*cos, radius*sin
		}
	}
}

// hash has the shifts and multipliers of Chris Wellons's public-domain
// triple32, with the key mixed in after the first round.
func hash(h, key uint32) uint32 {
	h = (h ^ h>>17) * 0xed5ad4bb
	h = (h ^ h>>11 ^ key) * 0xac4c1b51
	h = (h ^ h>>15) * 0x31848bab
	return h ^ h>>14
}
