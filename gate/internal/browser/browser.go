// Package browser drives Chromium for the tests of pages. Start with [New].
package browser

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/agentgate/agentgate/gate/internal/testkit"
)

// Expressions for [Tab.Expect].
const (
	Background = "getComputedStyle(document.body).backgroundColor"
	Overflows  = "document.documentElement.scrollWidth > document.documentElement.clientWidth"
	// OutOfTheirBoxes names the first tables, cells and the like that stick out of their box, or hide a part.
	OutOfTheirBoxes = `[...document.querySelectorAll("main *")].filter(e => {
		const box = e.parentElement.closest("td, .part, .card, main");
		const sticksOut = e.getBoundingClientRect().right > box.getBoundingClientRect().right + 1;
		const hidesPart = !e.matches("input, select, svg *") && e.clientWidth > 0 && e.scrollWidth > e.clientWidth + 1;
		return e.checkVisibility() && (sticksOut || hidesPart);
	}).slice(0, 3).map(e => e.localName + " " + e.textContent.trim().slice(0, 40))`
)

// PrintWidth is that of an A4 page inside Chromium's margins, in CSS pixels.
const PrintWidth = 718

// Visible is an expression for the number of elements that match the selector and can be seen.
func Visible(selector string) string {
	return `[...document.querySelectorAll("` + selector + `")].filter(e => e.checkVisibility()).length`
}

// A Tab belongs to one test, and fails it if something goes wrong.
type Tab struct {
	t   *testing.T
	Ctx context.Context //nolint:containedctx // chromedp keeps the tab in it
}

// New starts Chromium, until the end of the test.
func New(t *testing.T) Tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testkit.Need(t, "chromium")), chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopTimer := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(stopTimer)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return Tab{t: t, Ctx: ctx}
}

// Do takes the steps in turn.
func (b Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.Ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b Tab) evaluate(expression string) (string, error) {
	return chromedp.Run(b.Ctx, chromedp.Evaluate[string]("String("+expression+")"))
}

// Expect holds the value of a JavaScript expression, as text, against want.
func (b Tab) Expect(expression, want string) {
	b.t.Helper()
	if got, err := b.evaluate(expression); err != nil || got != want {
		b.t.Errorf("%s = %q, %v; want %q", expression, got, err, want)
	}
}

// Await waits until the expression is true in a page that has loaded, whichever page that is.
func (b Tab) Await(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		// Evaluating fails while one page gives way to the next.
		if got, _ := b.evaluate(`document.readyState === "complete" && (` + expression + ")"); got == "true" {
			return
		}
	}
	text, _ := b.evaluate("document.body.innerText")
	b.t.Fatalf("%s never came true in:\n%s", expression, text)
}

// Emulate sets the medium, such as "print", and the preferred colour scheme.
func (b Tab) Emulate(media, scheme string) {
	b.t.Helper()
	params := emulation.SetEmulatedMediaParams{
		Media: media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	}
	if _, err := chromedp.Call(b.Ctx, emulation.SetEmulatedMedia, params); err != nil {
		b.t.Fatal(err)
	}
}

// DisableScripts holds for the pages that are opened afterwards.
func (b Tab) DisableScripts() {
	b.t.Helper()
	params := emulation.SetScriptExecutionDisabledParams{Value: true}
	if _, err := chromedp.Call(b.Ctx, emulation.SetScriptExecutionDisabled, params); err != nil {
		b.t.Fatal(err)
	}
}
