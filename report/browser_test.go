package report

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/testenv"
)

// patience only ends a hung test; a busy machine stays well within it.
const patience = 5 * time.Minute

// browser starts a Chromium in which no name or address resolves.
func browser(t *testing.T) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")),
		chromedp.NoSandbox, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.Flag("no-proxy-server", true))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

func TestPageInChromium(t *testing.T) {
	ctx := browser(t)
	path := filepath.Join(t.TempDir(), "report.html")
	do := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	value := func(expression string) string {
		t.Helper()
		text, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
		do(err)
		return text
	}
	expect := func(expression, want string) {
		t.Helper()
		if got := value(expression); got != want {
			t.Errorf("%s is %q, want %q", expression, got, want)
		}
	}
	do(gallery().Write(path))

	var requests sync.Map
	do(chromedp.Listen(ctx, func(event any) {
		if e, ok := event.(*network.EventRequestWillBeSent); ok && !strings.HasPrefix(e.Request.URL, "data:") {
			requests.Store(e.Request.URL, true)
		}
	}))
	messages := chromedp.Console(ctx)
	url := "file://" + filepath.ToSlash(path)
	do(chromedp.Do(ctx, chromedp.EmulateViewport(360, 800), chromedp.Navigate(url)))

	expect("document.title", "Gallery · Caliber")
	expect("document.querySelector('.warning').textContent", hostile)
	expect("document.images.length", "0")
	expect("document.documentElement.scrollWidth <= innerWidth", "true")
	expect("[...document.querySelectorAll('svg text')].every(e => e.getBoundingClientRect().height >= 9 || e.getBoundingClientRect().width >= 9)", "true")

	const picture, clock = "document.querySelector('canvas').toDataURL()", "document.querySelector('output').value"
	expect(clock, "39.96 s")
	atEnd := value(picture)

	do(chromedp.Do(ctx, chromedp.Click(chromedp.CSS(".play"))))
	_, err := chromedp.Run(ctx, chromedp.Poll[bool](fmt.Sprintf("parseFloat(%[1]s) > 0.1 && parseFloat(%[1]s) < 39", clock), chromedp.WithPollingTimeout(patience)))
	do(err)
	expect("document.querySelector('.play').textContent", "Pause")

	// A click in the middle of the slider pauses half way.
	do(chromedp.Do(ctx, chromedp.Click(chromedp.CSS(".scrub"))))
	expect("document.querySelector('.play').textContent", "Play")
	expect("Math.abs(parseFloat("+clock+") - 20) < 1", "true")
	if value(picture) == atEnd {
		t.Error("scrubbing left the picture as it was")
	}
	// The camera keeps the body, in the first colour, at the centre.
	expect(`(c => { const d = c.getContext("2d").getImageData(c.width / 2, c.height / 3, 1, c.height / 3).data;
		return d.some((r, i) => i % 4 == 0 && r == 0 && d[i + 1] == 0x72 && d[i + 2] == 0xb2) })(document.querySelector('canvas'))`, "true")

	const last = "nothing else was logged"
	value(fmt.Sprintf("console.log(%q)", last))
	for m, err := range messages {
		if do(err); m.Text == last {
			break
		}
		t.Errorf("console: %v", m)
	}
	if _, seen := requests.LoadAndDelete(url); !seen {
		t.Error("the page's own request was not seen")
	}
	for other := range requests.Range {
		t.Errorf("the page asked for %s", other)
	}
}

func TestAnimationFilePlays(t *testing.T) {
	ctx, dir := browser(t), t.TempDir()
	must.Succeed(t, gallery().Write(filepath.Join(dir, "report.html")))
	must.Succeed(t, chromedp.Do(ctx, chromedp.Navigate("file://"+filepath.ToSlash(filepath.Join(dir, "figures", "crawler.svg")))))
	// The crawler is 2 long, and its tail is at 1.25 t - 2. The camera keeps it in the middle.
	const measure = `(t => {
		const svg = document.documentElement, body = svg.lastElementChild;
		svg.pauseAnimations();
		svg.setCurrentTime(t);
		const box = body.getBBox(), seen = body.getBoundingClientRect();
		return [2 * box.x / box.width, (seen.left + seen.right) / 2 / svg.width.baseVal.value];
	})(%v)`
	for _, seconds := range []float64{4.06, 30.06} {
		got, err := chromedp.Run(ctx, chromedp.Evaluate[[2]float64](fmt.Sprintf(measure, seconds)))
		must.Succeed(t, err)
		if fromEdge := 1.25*seconds + 0.1; math.Abs(got[0]-fromEdge) > 0.03 || math.Abs(got[1]-0.5) > 0.02 {
			t.Errorf("at %v s the tail is %v from the film's edge, want %v; the body is %v of the way across", seconds, got[0], fromEdge, got[1])
		}
	}
}
