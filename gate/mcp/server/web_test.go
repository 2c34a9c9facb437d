package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/gate/internal/testkit"
)

// A site is a server that may be fetched, beside one on loopback that nothing must reach.
type site struct {
	*project
	url, private string
	flags        []string
}

func newSite(t *testing.T) site {
	private := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Error("the private server got a request for", r.URL)
	}))
	t.Cleanup(private.Close)
	pages := map[string]string{
		"/robots.txt": "User-agent: *\nDisallow: /members",
		"/members":    "for members",
		"/guide":      `<!doctype html><h1>Guide</h1><p>Read <a href="/more">more</a>.`,
		"/late.txt":   "from a script",
		"/app": `<!doctype html><p id="p">loading</p><script>
			const get = (url) => fetch(url, {mode: "no-cors"}).then((r) => r.text(), () => "");
			Promise.all(["/late.txt", "/admin", "` + private.URL + `", "` + strings.Replace(private.URL, "http", "https", 1) + `", "/away"].map(get))
				.then((texts) => { p.textContent = texts[0]; });</script>`,
	}
	redirects := map[string]string{"/moved": "/guide", "/away": private.URL, "/to-admin": "/admin", "/loop": "/loop"}
	public := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case path == "/admin":
			t.Error("a page that the rules refuse was fetched")
		case redirects[path] != "":
			http.Redirect(w, r, redirects[path], http.StatusFound)
		case pages[path] != "":
			_, _ = io.WriteString(w, pages[path])
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(public.Close)
	// The first pattern keeps all but these two servers from being dialled, whatever a browser asks for.
	rules := fmt.Sprintf(`{name: web, rules: [{action: web_fetch, severity: high, deny: [
		{pattern: '^https?://(?!(%s|%s)(/|$))'}, {pattern: /admin}]}]}`, public.Listener.Addr(), private.Listener.Addr())
	return site{
		project: newProject(t, "gate.yaml", strings.ReplaceAll(rules, "\t", " ")), url: public.URL, private: private.URL,
		flags: []string{"--tools", "--allow-address", public.Listener.Addr().String()},
	}
}

func TestFetch(t *testing.T) {
	s := newSite(t)
	c := s.serve(s.flags...)
	fetch := func(url string, more ...string) answer {
		return c.call("web_fetch_js", args(append([]string{"url", url}, more...)...))
	}
	fetch(s.url + "/moved").is("# Guide\n\nRead [more](" + s.url + "/more).")
	fetch(s.url+"/guide", "format", "text").is("Guide\n\nRead more.")
	fetch(s.url+"/guide", "format", "html").matches("<h1>")
	fetch(s.url+"/guide", "format", "pdf").isRefused("INVALID_ARGUMENT")
	fetch(s.url + "/app").matches(`^loading\n\[the page's scripts were not run`)
	fetch(s.url + "/missing").fails("404")
	fetch(s.url + "/loop").fails("too many redirects")
	fetch(s.url + "/members").fails("robots.txt")
	c.call("web_fetch_js", `{"url":"`+s.url+`/members","obey_robots":false,"timeout":60}`).is("for members")

	fetch("file://" + s.path("gate.yaml")).isRefused("INVALID_ARGUMENT")
	fetch(s.private).isRefused("PRIVATE_ADDRESS")
	fetch(s.url + "/away").fails("redirect was not followed: the address is private")
	fetch(s.url + "/admin").isRefused("TOOL_DENIED")
	fetch(s.url + "/%61dmin").isRefused("TOOL_DENIED")
	fetch(s.url + "/to-admin").fails("the rules do not pass")
	s.wantAgreement(c)
}

func TestScriptsRunInABrowserThatIsHeldToTheSame(t *testing.T) {
	browser := testkit.Need(t, "chromium")
	s := newSite(t)
	if os.Geteuid() == 0 { // Chromium's sandbox does not run as root
		s.write("../browser", fmt.Sprintf("#!/bin/sh\nexec %q --no-sandbox \"$@\"\n", browser))
		browser = s.path("../browser")
		s.must(os.Chmod(browser, 0o700))
	}
	c := s.serve(append(s.flags, "--browser", browser)...)
	c.call("web_fetch_js", `{"url":"`+s.url+`/app","timeout":120}`).is("from a script")
}
