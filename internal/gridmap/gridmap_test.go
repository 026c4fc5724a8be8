package gridmap

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"reflect"
	"strings"
	"testing"
)

func TestSpellingsOfOneMap(t *testing.T) {
	want := &Map{Width: 3, Height: 2, Wall: []bool{true, false, false, false, true, false}, Starts: []int{1}, Goals: []int{3}}
	for _, text := range []string{
		"#S.\nG#.", "\ufeff\n#S. \r\nG#.\r\n\r\n", "1,S,0\nG,1,0\n", "  # S .\n  G # .\n", "█s_\ngX_",
	} {
		if got, err := decode([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
}

func TestTrimmedSpacesAreFloor(t *testing.T) {
	m, err := Parse("###\n#\n# #\n")
	if err != nil || !m.Free(1, 2) || !m.Free(2, 1) || m.Free(2, 2) || m.Free(1, 3) {
		t.Errorf("%+v, %v", m, err)
	}
}

func TestPicture(t *testing.T) {
	picture := image.NewNRGBA(image.Rect(0, 0, 2, 2)) // transparent black
	picture.Set(1, 0, color.Black)
	picture.Set(0, 1, color.NRGBA{B: 255, A: 255})
	picture.Set(1, 1, color.Gray{Y: 200})
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		t.Fatal(err)
	}
	if m, err := decode(file.Bytes()); err != nil || !reflect.DeepEqual(m.Wall, []bool{false, true, true, false}) {
		t.Errorf("%+v, %v", m, err)
	}
	if _, err := decode(file.Bytes()[:40]); err == nil {
		t.Error("half a picture was read")
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                 "no floor",
		"##\n##":           "no floor",
		"\n#.#\n#.":        "line 3 has 2 cells, but line 2 has 3",
		"#.\n#..":          "line 2 has 3 cells",
		"#.\n#?":           `line 2 has '?'`,
		"\xff\xd8\xff\xe0": "PNG picture or UTF-8 text",
	} {
		if _, err := decode([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}
