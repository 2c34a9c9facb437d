// Package fetch gets a page of the public web for an agent.
//
// Start with [Fetcher.Get]. Every connection, a redirect's and a browser's too, is
// made by one dialler, which refuses private addresses. No proxy is used, since the
// address could then not be checked.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/agentgate/agentgate/gate/internal/web"
)

const (
	userAgent    = "agentgate"
	maxPageBytes = 5 << 20
	maxRedirects = 10
)

// A Fetcher is safe for concurrent use.
type Fetcher struct {
	// Allowed are the private addresses that may be reached all the same.
	Allowed []netip.AddrPort
	// Browser is the Chromium or Chrome that runs a page's scripts. Without one, none is run.
	Browser string
	// Env is the browser's environment.
	Env []string
	// MayFetch is asked of each URL that the caller has not named: a redirect's, or one that a page loads.
	MayFetch func(url string) bool
}

// A Request asks for one page.
type Request struct {
	URL        string
	Format     Format
	ObeyRobots bool
}

// A Page is what was fetched.
type Page struct {
	Text string
	// LacksScripts means that it has scripts, which were not run.
	LacksScripts bool
}

// Get fetches a page, within the time that ctx allows.
func (f *Fetcher) Get(ctx context.Context, r Request) (Page, error) {
	u, err := f.Check(r.URL)
	if err != nil {
		return Page{}, err
	}
	answer, err := f.follow(ctx, u, r.ObeyRobots)
	if err != nil {
		return Page{}, err
	}
	switch {
	case answer.status/100 != 2:
		return Page{}, fmt.Errorf("the server answered %d %s", answer.status, http.StatusText(answer.status))
	case strings.Contains(answer.body, "\x00"):
		return Page{}, fmt.Errorf("the answer is no text, but %s", answer.mediaType)
	case answer.mediaType != "text/html" && answer.mediaType != "application/xhtml+xml":
		return Page{Text: answer.body}, nil
	}
	hasScripts := strings.Contains(strings.ToLower(answer.body), "<script")
	if hasScripts && f.Browser != "" {
		if answer.body, err = f.render(ctx, answer.url); err != nil {
			return Page{}, err
		}
	}
	text, err := convert(answer.body, answer.url, r.Format)
	return Page{Text: text, LacksScripts: hasScripts && f.Browser == ""}, err
}

// A reply is a server's answer to one request.
type reply struct {
	url             *url.URL
	status          int
	mediaType, body string
	// redirect is nil unless the server points elsewhere.
	redirect *url.URL
}

// follow holds each redirect to all that the first request was held to.
func (f *Fetcher) follow(ctx context.Context, u *url.URL, obeyRobots bool) (*reply, error) {
	for range maxRedirects + 1 {
		if obeyRobots && !f.robotsAllow(ctx, u) {
			return nil, fmt.Errorf("the robots.txt of %s asks not to fetch this page", u.Host)
		}
		answer, err := f.request(ctx, u)
		if err != nil || answer.redirect == nil {
			return answer, err
		}
		if u, err = f.checkFurther(answer.redirect.String()); err != nil {
			return nil, fmt.Errorf("a redirect was not followed: %w", err)
		}
	}
	return nil, errors.New("too many redirects")
}

// checkFurther is [Fetcher.Check] for a URL that the caller has not judged.
func (f *Fetcher) checkFurther(address string) (*url.URL, error) {
	u, err := f.Check(address)
	if err == nil && !f.MayFetch(u.String()) {
		return nil, fmt.Errorf("the rules do not pass %s; fetch it by that name to learn why", u)
	}
	return u, err
}

func (f *Fetcher) dial(ctx context.Context, network, address string) (net.Conn, error) {
	return (&net.Dialer{Control: f.beforeConnect}).DialContext(ctx, network, address)
}

func (f *Fetcher) transport() *http.Transport {
	return &http.Transport{DialContext: f.dial, DisableKeepAlives: true, ForceAttemptHTTP2: true}
}

func (f *Fetcher) request(ctx context.Context, u *url.URL) (*reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, web.WithoutURL(err)
	}
	request.Header.Set("User-Agent", userAgent)
	response, err := f.transport().RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }() // only read
	answer := &reply{url: u, status: response.StatusCode}
	if location, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
		answer.redirect = location
		return answer, nil
	}
	if response.StatusCode/100 != 2 {
		return answer, nil
	}
	body, err := web.ReadAll(response.Body, maxPageBytes)
	if err != nil {
		return nil, fmt.Errorf("the answer cannot be read: %w", err)
	}
	contentType := response.Header.Get("Content-Type")
	answer.body = decode(body, contentType)
	answer.mediaType, _, _ = mime.ParseMediaType(contentType)
	if answer.mediaType == "" {
		answer.mediaType, _, _ = strings.Cut(http.DetectContentType(body), ";")
	}
	return answer, nil
}

// decode goes by the encoding that the answer names. Without one, what is valid UTF-8 is taken for that.
func decode(body []byte, contentType string) string {
	encoding, _, isCertain := charset.DetermineEncoding(body, contentType)
	if isCertain || !utf8.Valid(body) {
		body, _ = encoding.NewDecoder().Bytes(body) // which replaces what it cannot read
	}
	return strings.TrimPrefix(string(body), "\uFEFF")
}
