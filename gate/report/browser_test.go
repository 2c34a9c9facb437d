package report_test

import (
	"bytes"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/browser"
	"github.com/agentgate/agentgate/gate/internal/testkit"
)

func TestReportInABrowser(t *testing.T) {
	b := browser.New(t)
	page := saveHTML(t, checkText(t, "", func(c *gate.Config) { c.Events = []string{testkit.Root("testdata", "demo", "failing.jsonl")} }))

	b.Do(chromedp.Navigate(page))
	b.Expect(`document.querySelector("h1").textContent`, "Failed at the policy stage (exit 4)")
	b.Expect(`performance.getEntriesByType("resource").length`, "0")
	b.Expect(browser.Visible(".finding"), "6")
	b.Expect(browser.Visible("#timeline rect.refused")+" > 0", "true")
	b.Expect(browser.Visible("#usage figure"), "1")

	b.Do(chromedp.SendKeys("#search", "CALL-042"))
	b.Expect(browser.Visible(".finding")+" + ' ' + "+browser.Visible(".calls li"), "1 1")
	b.Do(chromedp.SendKeys("#search", " nonsense"))
	b.Expect(browser.Visible("#nothing"), "1")
	b.Do(chromedp.Navigate(page), chromedp.SendKeys("#filter", "Need"))
	b.Expect(browser.Visible(".finding"), "2")

	b.Do(chromedp.Navigate(page), chromedp.EmulateViewport(360, 740))
	b.Expect(browser.Overflows, "false")
	b.Emulate("screen", "light")
	b.Expect(browser.Background, "rgb(246, 247, 249)")
	b.Emulate("screen", "dark")
	b.Expect(browser.Background, "rgb(15, 19, 24)")

	b.DisableScripts()
	b.Do(chromedp.Navigate(page))
	b.Expect(browser.Visible(".finding")+" + ' ' + "+browser.Visible("#search"), "6 0")
	b.Emulate("print", "dark")
	b.Expect(browser.Visible(".calls li")+" + ' ' + getComputedStyle(document.body).color", "7 rgb(26, 31, 39)")
	if pdf, err := chromedp.Run(b.Ctx, chromedp.PrintToPDF()); err != nil || !bytes.HasPrefix(pdf, []byte("%PDF")) {
		t.Errorf("printing: %v", err)
	}

	b.Emulate("screen", "light")
	b.Do(chromedp.Navigate(saveHTML(t, checkText(t, hostileEvents(t), nil))))
	b.Expect(`document.querySelectorAll("img, a").length`, "0")
	b.Expect(`document.body.textContent.includes("<img src=x")`, "true")
	b.Expect(browser.Overflows, "false")
}
