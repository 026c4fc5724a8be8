// Caliber learns, plans, simulates and analyses with distributions over paths.
// Run "caliber --help" for its commands.
package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/caliber/caliber/cmd/caliber/cli"
)

func main() {
	delayFirstCollection()
	os.Exit(cli.Main(os.Args[1:]))
}

// delayFirstCollection lets the heap reach 32 MB, and not 4, before garbage is first
// collected. Collecting so little takes a fifth of the time of a short command.
func delayFirstCollection() {
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(800)
		runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, usual)
	}
}
