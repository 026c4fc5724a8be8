package table

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/caliber/caliber/internal/must"
)

func TestArrays(t *testing.T) {
	var file bytes.Buffer
	if err := npy.Write(&file, []int32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}); err != nil {
		t.Fatal(err)
	}
	reshape := func(shape, order string) string {
		header := "{'descr': '<i4', 'fortran_order': " + order + ", 'shape': " + shape + ", }\n"
		return arrayMagic + "\x01\x00" + string([]byte{byte(len(header)), 0}) + header + file.String()[file.Len()-48:]
	}
	for text, want := range map[string][]float64{
		reshape("(4, 3)", "False"): {1, 4, 7, 10}, reshape("(4, 3)", "True"): {4, 5, 6, 7},
		reshape("(2, 3, 2)", "False"): {1, 3, 5, 7, 9, 11}, reshape("(2, 3, 2)", "True"): {6, 8, 10, 7, 9, 11},
	} {
		if got, _ := mustRead(t, text).Numbers(1); !slices.Equal(got, want) {
			t.Errorf("%q: got %v", text, got)
		}
	}
	for _, text := range []string{reshape("(4000000000, 3)", "False"), reshape("(0, 3)", "False"), file.String()[:20], arrayMagic} {
		if _, err := Read(strings.NewReader(text), "f"); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

// cells prints a table by columns.
func cells(t *Table) string {
	var text strings.Builder
	for column, name := range t.Names {
		text.WriteString(name + ":")
		for row := range t.Len() {
			text.WriteString(" " + t.Text(row, column))
		}
		text.WriteString("; ")
	}
	return text.String()
}

// NumPy wrote these files; testdata/write.py has what they hold.
func TestNamedArrays(t *testing.T) {
	const columns = "id: a #2 é; n: -1 2 3; x (µm): 0.5 NaN 2; done: 0 1 0; when (s): 1.5 0 NaN; obs[0]: 0 2 4; obs[1]: 1 3 5; "
	for name, want := range map[string]string{
		"records.npy": columns, "record.npy": columns, "columns.npz": columns,
		"dictionary.npy": "trajectories[0][0]: 0 4 8; trajectories[0][1]: 1 5 9; trajectories[1][0]: 2 6 10; trajectories[1][1]: 3 7 11; ",
	} {
		file := must.Get(os.ReadFile("testdata/" + name))
		table := mustRead(t, string(file))
		if got := cells(table); got != want {
			t.Errorf("%s: %s", name, got)
		}
		if name != "records.npy" && fmt.Sprint(table.Preamble) != "[[frames_per_second 25] [body_length 1.5]]" {
			t.Errorf("%s: %q", name, table.Preamble)
		}
		if name == "columns.npz" && (!slices.Equal(table.Array("obs"), []int{5, 6}) || !strings.Contains(table.Listing(), "short has 2 rows, not 3")) {
			t.Error(table.Array("obs"), table.Listing())
		}
		for n := 8; n < len(file); n++ {
			if _, err := Read(bytes.NewReader(file[:n]), "f"); err == nil {
				t.Fatalf("the first %d bytes of %s were accepted", n, name)
			}
		}
	}
}

func TestStoredArchiveIsChecked(t *testing.T) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, values := range map[string]any{"n.npy": []int64{-1, 2}, "x.npy": []float64{0.5, 3}} {
		if err := npy.Write(must.Get(archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})), values); err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	table := mustRead(t, file.String())
	if got, err := table.Columns(table.Find("n"), table.Find("x")); fmt.Sprint(got) != "[[-1 2] [0.5 3]]" {
		t.Error(got, err)
	}
	if _, err := Read(strings.NewReader(strings.Replace(file.String(), "\xe0\x3f", "\xe1\x3f", 1)), "f"); !errors.Is(err, zip.ErrChecksum) {
		t.Error(err)
	}
}

// dump returns a LAMMPS dump of one atom.
func dump(box, names string, rows ...string) (text string) {
	for i, row := range rows {
		text += fmt.Sprintf("ITEM: TIMESTEP\n%d\nITEM: NUMBER OF ATOMS\n1\nITEM: BOX BOUNDS %s\nITEM: ATOMS %s\n%s\n", 10*i, box, names, row)
	}
	return text
}

func TestDumpsAreUnwrapped(t *testing.T) {
	const square, tilted = "pp ff pp\n-5 5\n0 10\n0 1", "xy xz yz pp pp pp\n0 12 2\n0 10 0\n0 1 0"
	for text, want := range map[string]string{
		dump(square, "id x y", "1 4 1", "1 -4 9", "1 -1 1"):     "xu: 4 6 9; yu: 1 9 1; timestep: 0 10 20; ",
		dump(square, "id xs ys", "1 0.25 0.5", "1 0.875 0.5"):   "xu: -2.5 -6.25; yu: 5 5; timestep: 0 10; ",
		dump(square, "id x y ix iy", "1 0 1 0 0", "1 5 1 -2 0"): "xu: 0 -15; yu: 1 1; timestep: 0 10; ",
		dump(square, "id xu yu", "1 0 1", "1 25 1"):             "xu: 0 25; yu: 1 1; timestep: 0 10; ",
		dump(tilted, "id x y", "1 5 9", "1 3 1"):                "xu: 5 5; yu: 9 11; timestep: 0 10; ",
		dump(square, "id x y", "1 0 1", "1 4.9 1"):              "line 20: atom 1 moves about half the periodic box",
		dump(square, "id x y", "1 0 1", "1 4"):                  "line 19: this snapshot is cut short",
	} {
		table, err := Read(strings.NewReader(text), "f")
		got := fmt.Sprint(err)
		if err == nil {
			got = cells(table)
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
