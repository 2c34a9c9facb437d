package fetch

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"
)

// No address here is dialled.
func TestWhichAddressesArePublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "1.1.1.1 172.32.0.1 100.128.0.1 2606:4700::1111 ::ffff:1.1.1.1 64:ff9b::101:101",
		false: `0.0.0.0 0.1.2.3 127.0.0.1 127.9.9.9 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200
			168.63.129.16 192.0.0.192 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 fe80::1%eth0
			fd00:ec2::254 fec0::1 ff02::1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1::1 2001::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if isPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("%s: public is not %v", address, want)
			}
		}
	}
}

func TestCheckGivesOneSpelling(t *testing.T) {
	f := &Fetcher{Allowed: []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:3000")}}
	for address, want := range map[string]string{
		"HTTPS://Example.COM./A?b=%41#c":    "https://example.com/A?b=%41#c",
		"https://example.com:443/x/../%61/": "https://example.com/a/",
		"http://example.com:0080":           "http://example.com/",
		"http://example.com:443/a%2Fb%20c":  "http://example.com:443/a%2Fb%20c",
		"http://example.com/x/%2e%2E/a":     "http://example.com/a",
		"http://127.0.0.1:3000/":            "http://127.0.0.1:3000/",
		"http://127.0.0.1:3001/":            "the address is private: 127.0.0.1:3001",
		"https://[::ffff:10.0.0.1]":         "the address is private: 10.0.0.1:443",
		"ftp://example.com":                 "the URL must start with http:// or https:// and a host",
		"https://example.com@example.org/":  "the URL must not hold a user or a password",
		"https://ｅxample.com/":              "the host must be written in ASCII, with xn-- for other letters",
	} {
		u, err := f.Check(address)
		if err != nil && err.Error() != want || err == nil && u.String() != want {
			t.Errorf("%s: got %v, %v; want %s", address, u, err, want)
		}
	}
}

func TestANameIsHeldToTheAddressThatItLeadsTo(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	own := netip.MustParseAddrPort(server.Listener.Addr().String())
	byName := strings.Replace(own.String(), "127.0.0.1", "localhost", 1)
	if _, err := (&Fetcher{}).dial(t.Context(), "tcp4", byName); !errors.Is(err, ErrPrivate) {
		t.Errorf("got %v", err)
	}
	connection, err := (&Fetcher{Allowed: []netip.AddrPort{own}}).dial(t.Context(), "tcp4", byName)
	if err != nil {
		t.Fatal(err)
	}
	_ = connection.Close()
}

func TestEncodings(t *testing.T) {
	for _, c := range []struct{ body, contentType, want string }{
		{"caf\xe9", "text/html; charset=ISO-8859-1", "café"},
		{"<meta charset=shift_jis>\x93\xfa", "text/html", "<meta charset=shift_jis>日"},
		{strings.Repeat(" ", 2000) + "café", "text/plain", "café"},
		{"\uFEFFcafé", "", "café"},
		{"\xff\xfec\x00", "", "c"},
	} {
		if got := strings.TrimSpace(decode([]byte(c.body), c.contentType)); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestRobots(t *testing.T) {
	const forAll = "User-agent: other\nDisallow: /\n\nUser-agent: *\r\nDisallow: /a # no\r\nAllow: /a/open\nDisallow: /*.pdf$\nDisallow:\n"
	for path, want := range map[string]bool{"/": true, "/a/b": false, "/a/open/x": true, "/x/y.pdf": false, "/y.pdf?z": true} {
		if allowedBy(forAll, path) != want {
			t.Errorf("%s: allowed is not %v", path, want)
		}
	}
	if ours := forAll + "User-agent: AgentGate\nDisallow: /b\n"; !allowedBy(ours, "/a") || allowedBy(ours, "/b") {
		t.Error("our own group does not take the place of that for all")
	}
}

var base = &url.URL{Scheme: "https", Host: "example.com", Path: "/docs/"}

const sample = `<title>T</title><style>p{}</style><h2>Use <code>gate</code></h2><p hidden>unseen</p>
<ul><li>one <b>bold </b>word<li><a href="x">two</a><a href="y"></a></ul><pre>a
  b</pre><table><tr><th>k<th>v<tr><td>1<td>2</table>`

func TestMarkdown(t *testing.T) {
	const want = "## Use `gate`\n\n- one **bold** word\n- [two](https://example.com/docs/x)\n\n```\na\n  b\n```\n\n| k | v\n| 1 | 2"
	if got, err := convert(sample, base, Markdown); got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{sample, "User-agent: *\nDisallow: /*a$", "http://Example.com.:80/a/../%62"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		text := decode([]byte(input), "")
		if converted, _ := convert(text, base, Markdown); !utf8.ValidString(converted) {
			t.Errorf("%q is not UTF-8", converted)
		}
		if !allowedBy(text+"\nUser-agent: agentgate\nAllow: /"+strings.Repeat("*", len(text)), "/a") {
			t.Error("the longest rule did not decide")
		}
		var fetcher Fetcher
		if once, err := fetcher.Check(input); err == nil {
			if twice, err := fetcher.Check(once.String()); err != nil || twice.String() != once.String() {
				t.Errorf("%s became %v, %v", once, twice, err)
			}
		}
	})
}
