package shell

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/caliber/caliber/internal/testenv"
)

func TestQuoteSurvivesTheShell(t *testing.T) {
	words := []string{"", "a b", "it's", `"`, "$(exit 1)", "`x`", "a\nb", `\`, "*", "~", "a#b;c", "é", "plain=1,2"}
	out, err := exec.Command(testenv.Program(t, "sh"), "-c", `printf '%s\0' `+Quote(words...)).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(out) != want {
		t.Errorf("got %q, %v", out, err)
	}
}
