package fetch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/agentgate/agentgate/gate/internal/child"
	"github.com/agentgate/agentgate/gate/internal/web"
)

const maxComplaintBytes = 500

// render returns a page's HTML after its scripts have run. The browser has a new
// profile, resolves no name, and reaches the network only through [Fetcher.relay].
func (f *Fetcher) render(ctx context.Context, page *url.URL) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	profile, err := os.MkdirTemp("", "gate-browser-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(profile) }() // it is temporary anyway
	listener, err := net.Listen("tcp", net.JoinHostPort(web.Loopback, "0"))
	if err != nil {
		return "", err
	}
	proxy := &http.Server{
		Handler:           http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { f.relay(w, r, page) }),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
	}
	go func() { _ = proxy.Serve(listener) }() // until it is closed
	defer func() { _ = proxy.Close() }()

	cmd := child.Group(ctx, f.Browser, "--headless", "--dump-dom", "--virtual-time-budget=5000",
		"--user-data-dir="+profile, "--no-first-run", "--disable-gpu", "--disable-extensions",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--proxy-server=http://"+listener.Addr().String(), "--proxy-bypass-list=<-loopback>",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE "+web.Loopback,
		"--disable-quic", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
		"--webrtc-ip-handling-policy=disable_non_proxied_udp", page.String())
	cmd.Env = append([]string{}, f.Env...) // nil would inherit
	complaints := &child.Output{Max: maxComplaintBytes}
	cmd.Stderr = complaints
	output, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", fmt.Errorf("the browser did not start: %w", err)
	}
	html, readErr := web.ReadAll(output, maxPageBytes)
	if readErr != nil {
		cancel()
	}
	waitErr := cmd.Wait()
	if err := cmp.Or(readErr, ctx.Err()); err != nil {
		return "", fmt.Errorf("the browser gave no page: %w", err)
	}
	if waitErr != nil || len(html) == 0 {
		return "", fmt.Errorf("the browser gave no page (%v): %s", cmd.ProcessState, complaints)
	}
	return string(html), nil
}

// relay is the browser's proxy. Of an encrypted request it sees only the host.
func (f *Fetcher) relay(w http.ResponseWriter, r *http.Request, opened *url.URL) {
	target := r.URL.String()
	page, _, _ := strings.Cut(opened.String(), "#")
	switch {
	case r.Method == http.MethodConnect && r.Host == hostAndPort(opened):
		target = page
	case r.Method == http.MethodConnect:
		target = "https://" + strings.TrimSuffix(r.Host, ":443") + "/"
	}
	check := f.checkFurther
	if target == page { // which has been judged, and perhaps approved
		check = f.Check
	}
	u, err := check(target)
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusForbidden)
	case r.Method == http.MethodConnect:
		f.tunnel(r.Context(), w, hostAndPort(u))
	default:
		forwarder := httputil.ReverseProxy{
			Rewrite:   func(*httputil.ProxyRequest) {},
			Transport: f.transport(),
			ErrorLog:  log.New(io.Discard, "", 0),
		}
		forwarder.ServeHTTP(w, r)
	}
}

func (f *Fetcher) tunnel(ctx context.Context, w http.ResponseWriter, address string) {
	server, err := f.dial(ctx, "tcp", address)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	// The context ends with this handler at the latest. Either side's end ends the tunnel.
	context.AfterFunc(ctx, func() { _ = server.Close() })
	browser, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = browser.Close() }()
	_, _ = io.WriteString(browser, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, buffered)
		_ = server.Close()
	}()
	_, _ = io.Copy(browser, server)
}
