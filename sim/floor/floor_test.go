package floor_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/floor"
)

func TestClearanceAndPassageAgainstBruteForce(t *testing.T) {
	random := rng.Seed(1).Rand()
	for _, cell := range []float64{0.05, 0.13, 0.5} {
		var text strings.Builder
		for range 11 {
			for range 17 {
				text.WriteByte("#......."[random.IntN(8)])
			}
			text.WriteByte('\n')
		}
		plan, err := floor.Parse(text.String(), cell)
		if err != nil {
			t.Fatal(err)
		}
		width, height := plan.Size()
		walls, columns := plan.Cells()
		passed := 0
		for range 3000 {
			x, y := width*(1.1*random.Float64()-0.05), height*(1.1*random.Float64()-0.05)
			want := max(0, min(x, y, width-x, height-y))
			for i, wall := range walls {
				if wall {
					dx, dy := math.Abs(x-(float64(i%columns)+0.5)*cell), math.Abs(height-y-(float64(i/columns)+0.5)*cell)
					want = min(want, math.Hypot(max(0, dx-cell/2), max(0, dy-cell/2)))
				}
			}
			got := plan.Clearance(x, y)
			if got > want+0.05/6 || got < want-0.036 || plan.InWall(x, y) != (want == 0) || want == 0 && got != 0 {
				t.Fatalf("cell %v: the clearance of (%v, %v) is %v, want %v", cell, x, y, got, want)
			}
			dx, dy := cell*random.NormFloat64(), cell*random.NormFloat64()
			if plan.Passage(dx, dy, got, plan.Clearance(x+dx, y+dy)) > 0 {
				passed++
				for s := 0.0; s <= 1; s += 0.01 {
					if plan.InWall(x+s*dx, y+s*dy) {
						t.Fatalf("cell %v: a move from (%v, %v) by (%v, %v) passes through a wall", cell, x, y, dx, dy)
					}
				}
			}
		}
		if passed < 50 {
			t.Errorf("cell %v: only %d moves passed", cell, passed)
		}
	}
}

func TestRoutesGoRoundWallsAndCoverageSkipsClosedRooms(t *testing.T) {
	plan, err := floor.Parse("...#.\nS#G#.", 1)
	if err != nil {
		t.Fatal(err)
	}
	routes := plan.Routes(0.01, plan.Goals...)
	if got, want := routes.From(0.5, 0.5), 1+math.Sqrt2; got < want || got > 1.1*want {
		t.Errorf("the way is %v long, want a little over %v", got, want)
	}
	if got := routes.From(4.5, 0.5); !math.IsInf(got, 1) {
		t.Errorf("the way from a closed room is %v long", got)
	}
	if got := plan.Routes(0.6, sim.Point{X: 2.5, Y: 1.5}).From(0.5, 0.5); !math.IsInf(got, 1) {
		t.Errorf("a disc wider than the corridor has a way of %v", got)
	}
	coverage := plan.Coverage(1, 0.1, plan.Starts...)
	coverage.Visit(0.2, 0.3)
	coverage.Visit(0.7, 0.9)
	coverage.Visit(2.5, 1.5)
	if got := coverage.Share(); math.Abs(got-0.4) > 1e-12 {
		t.Errorf("the share covered is %v, want 2 of 5", got)
	}
}

func ExampleRead() {
	plan, err := floor.Read("house", 0)
	if err != nil {
		panic(err)
	}
	fmt.Println(plan.Size())
	fmt.Printf("%.2f m from the walls\n", plan.Clearance(2, 8))
	// Output:
	// 15 10
	// 1.50 m from the walls
}
