package smarticle_test

import (
	"fmt"
	"log"
	"math"

	"github.com/caliber/caliber/sim/smarticle"
)

// After a minute of the square gait, each period repeats the one before.
func Example() {
	ring, err := smarticle.New(smarticle.Defaults(), 1)
	if err != nil {
		log.Fatal(err)
	}
	apart := func(t float64) float64 { // robots 1 and 2
		ring.AdvanceTo(t)
		q := ring.State(nil)
		return math.Hypot(q[0]-q[3], q[1]-q[4])
	}
	fmt.Println("repeats at first:", math.Abs(apart(0)-apart(2)) < 0.02)
	fmt.Println("repeats later:", math.Abs(apart(60)-apart(62)) < 0.02)
	// Output:
	// repeats at first: false
	// repeats later: true
}
