package dashboard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/agentgate/agentgate/gate/internal/browser"
	"github.com/agentgate/agentgate/gate/internal/testkit"
)

func shows(text string) string { return fmt.Sprintf("document.body.innerText.includes(%q)", text) }

const focused = "(document.activeElement.id || document.activeElement.innerText)"

// tabTo presses Tab until what has the focus has this id, or a text that starts so.
func tabTo(t *testing.T, b browser.Tab, name string) {
	t.Helper()
	for range 40 {
		b.Do(chromedp.KeyEvent(kb.Tab))
		if got, _ := chromedp.Run(b.Ctx, chromedp.Evaluate[string](focused)); strings.HasPrefix(got, name) {
			b.Expect("getComputedStyle(document.activeElement).outlineStyle", "solid")
			return
		}
	}
	t.Fatalf("the keyboard does not reach %q", name)
}

// press goes to a link or button by keyboard, and waits for a page with the text.
func press(t *testing.T, b browser.Tab, name, text string) {
	t.Helper()
	tabTo(t, b, name)
	b.Do(chromedp.KeyEvent(kb.Enter))
	b.Await(shows(text))
}

func TestBrowsingByKeyboard(t *testing.T) {
	b := browser.New(t)
	u := newProject(t).withRuns().ui()
	b.Do(chromedp.Navigate(u.url))
	b.Await(shows("3 runs"))
	b.Do(chromedp.KeyEvent("/"))
	b.Expect(focused, "q")
	// Unlike a keyboard, the driver types the character although the page has taken the key.
	b.Do(chromedp.KeyEvent(kb.Backspace + "origin main" + kb.Enter))
	b.Await(shows("1 of 3 runs"))
	b.Expect(`document.querySelector(".excerpt").innerText`, "git push --force origin main")

	// After Back, the fields say what the list shows.
	b.Expect("history.back()", "undefined")
	b.Await(`location.search === "" && document.getElementById("q").value === ""`)
	b.Expect("history.forward()", "undefined")
	b.Await(shows("1 of 3 runs"))

	press(t, b, "git push", "Filter")
	b.Expect(browser.Visible("tbody tr"), "1")
	press(t, b, "Receipt", "Review checklist")
	press(t, b, "Findings", "Rule ")
	press(t, b, "Timeline", "Filter")
	press(t, b, "Writes", "Edit date.go")
	press(t, b, "Record", "records intact")
	press(t, b, "Compare", "Choose a run")
	press(t, b, "Fix the date parser, on a branch", "verdict: refused → pass")

	b.Do(chromedp.Navigate("http://" + u.host() + "/" + runPath("monday")))
	b.Expect(shows("lacks the token")+" && !"+shows("parser"), "true")
	// Chromium itself resolves such names to the loopback interface, as a rebinding page would have it.
	b.Do(chromedp.Navigate(strings.Replace(u.url, "127.0.0.1", "rebound.localhost", 1)))
	b.Expect(shows("Host is not a loopback address"), "true")

	b.DisableScripts()
	b.Do(chromedp.Navigate(u.url + "?agent=claude"))
	press(t, b, "Fix the date parser", "Do not merge yet")
}

func TestARunUpdatesByItself(t *testing.T) {
	b := browser.New(t)
	u := newProject(t).withRuns().ui()
	b.Do(chromedp.Navigate(u.url), chromedp.SendKeys("#q", "half typed"))
	u.record("wednesday", "claude", prompt("Release it"), bash("git push --force origin main"))
	b.Await(shows("Release it"))
	b.Expect(focused+` + ": " + document.activeElement.value`, "q: half typed")

	b.Do(chromedp.Navigate(u.url + runPath("wednesday") + "/findings"))
	press(t, b, "refused", "Findings")
	u.record("wednesday", "claude", bash("npm publish"))
	b.Await(shows("publish"))
	b.Expect(`document.activeElement.localName + " " + document.activeElement.parentElement.open`, "summary false")

	b.Do(chromedp.Navigate(u.url + runPath("wednesday") + "/timeline"))
	u.stop()
	b.Await(shows("does not answer"))
	u.record("wednesday", "claude", bash("echo meanwhile"))
	u.ui("--listen", u.host())
	b.Await(shows("echo meanwhile") + " && !" + shows("does not answer"))
}

func TestDecidingAndStopping(t *testing.T) {
	b := browser.New(t)
	u := newProject(t).ui()
	agent := u.proxy()
	b.Do(chromedp.Navigate(u.url + "held"))

	agent.call("refund", `{"order":"A-17","amount":40}`)
	b.Await(`document.title.startsWith("(1) ")`)
	press(t, b, "refund on crm", `"amount": 40`)
	tabTo(t, b, "by")
	b.Do(chromedp.KeyEvent("ada" + kb.Enter))
	press(t, b, "approve", "Approved.")
	agent.expect("it ran")
	b.Await(shows("No call waits"))
	if out := u.gate(0, "", "show", "support"); !strings.Contains(out, "approved by ada") {
		t.Error("the ledger does not name who approved:", out)
	}

	agent.call("refund", `{"order":"A-18","amount":4000}`)
	b.Await(shows("A-18"))
	press(t, b, "refund on crm", `"amount": 4000`)
	b.Do(chromedp.SendKeys("#note", "too much"))
	press(t, b, "deny", "Denied.")
	agent.expect("too much")

	press(t, b, "Stop agents", "Stop all agents")
	b.Do(chromedp.SendKeys("#reason", "runaway refunds"))
	press(t, b, "stop", "Agents are stopped: runaway refunds")
	agent.call("lookup", `{}`)
	agent.expect("runaway refunds")
	press(t, b, "resume", "Stop all agents")
	agent.call("lookup", `{}`)
	agent.expect("it ran")

	u.gate(0, "", "mcp", "kill", "from a terminal")
	b.Await(shows("from a terminal") + " && " + browser.Visible("#resume") + " === 1")
}

// With SCREENSHOTS set to a folder, this also saves a picture of each page.
func TestEveryPageOnAPhoneAndInTheDark(t *testing.T) {
	b := browser.New(t)
	u := newProject(t).withRuns().ui()
	u.proxy().call("refund", `{"order":"`+markup+`","token":"`+githubToken+`","note":"`+strings.Repeat("x", 300)+`"}`)
	held := heldLink.FindString(u.await("held", "refund on crm"))
	u.await("", "4 runs")
	hostile := runPath("hostile")
	pages := map[string]string{
		"runs": "", "search": "?q=origin", "receipt": runPath("monday"), "hostile": hostile, "findings": hostile + "/findings",
		"writes":   runPath("monday") + "/writes",
		"timeline": hostile + "/timeline", "record": hostile + "/record", "comparison": runPath("monday") + "/against/hostile",
		"held": "held", "call": held, "agents": "agents", "missing": "runs/" + strings.Repeat("x", 200),
	}
	for _, screen := range []struct {
		width              int64
		scheme, background string
	}{{390, "dark", "rgb(15, 19, 24)"}, {900, "light", "rgb(246, 247, 249)"}, {1100, "light", "rgb(246, 247, 249)"}} {
		b.Do(chromedp.EmulateViewport(screen.width, 800))
		b.Emulate("screen", screen.scheme)
		for name, path := range pages {
			b.Do(chromedp.Navigate(u.url + path))
			about := func(expression string) string { return "/* " + name + " */ " + expression }
			b.Expect(about(browser.Background), screen.background)
			b.Expect(about(browser.Overflows), "false")
			b.Expect(about(browser.OutOfTheirBoxes), "")
			b.Expect(about(`document.querySelectorAll("img, script").length`), "1")
			b.Expect(about(`/ghp_a1B2|\u202e/.test(document.documentElement.outerHTML)`), "false")
			b.Expect(about(`performance.getEntriesByType("resource").filter(r => r.name !== location.href).length`), "0")
			if folder := os.Getenv("SCREENSHOTS"); folder != "" {
				picture, err := chromedp.Run(b.Ctx, chromedp.FullScreenshot(100))
				if err != nil {
					t.Fatal(err)
				}
				testkit.WriteFile(t, filepath.Join(folder, fmt.Sprintf("%s-%d.png", name, screen.width)), picture)
			}
		}
	}
	b.Do(chromedp.Navigate(u.url + hostile))
	b.Expect(shows(markup), "true")
}
