package beating_test

import (
	"fmt"
	"log"

	"github.com/caliber/caliber/sim/beating"
)

func Example() {
	s := beating.Defaults()
	s.Particles, s.Leader = 8, 0.175
	drop, err := beating.New(s, 1)
	if err != nil {
		log.Fatal(err)
	}
	drop.AdvanceTo(300)
	bursts := drop.Bursts()
	last := len(bursts) - 1
	fmt.Printf("a burst every %.0f s\n", (bursts[last].Time-bursts[last-10].Time)/10)
	// Output: a burst every 14 s
}

func ExampleDesign_Rattling() {
	fmt.Printf("equal patches: %.2f\n", beating.Leader(8, 0).Rattling())
	fmt.Printf("one leader:    %.2f\n", beating.Leader(8, -2).Rattling())
	fmt.Printf("at random:     %.2f\n", beating.MeanRattling(8, 1))
	// Output:
	// equal patches: -14.69
	// one leader:    -17.39
	// at random:     -17.97
}
