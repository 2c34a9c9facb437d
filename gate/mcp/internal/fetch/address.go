package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// ErrPrivate means that an address is not one of the public internet.
var ErrPrivate = errors.New("the address is private")

// specialRanges are those in IANA's registries of special-purpose addresses that
// netip takes for ordinary. 168.63.129.16 serves Azure's machines their settings.
const specialRanges = `0.0.0.0/8 100.64.0.0/10 168.63.129.16/32 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24
	198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 2001::/23 2001:db8::/32 2002::/16 3fff::/20`

func isPublic(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	isIn := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	switch {
	case isIn("64:ff9b::/96"): // NAT64 leads to the IPv4 address at its end
		return isPublic(netip.AddrFrom4([4]byte(address.AsSlice()[12:])))
	case address.Is6() && !isIn("2000::/3"):
		return false
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() && !slices.ContainsFunc(strings.Fields(specialRanges), isIn)
}

func (f *Fetcher) checkAddress(address netip.AddrPort) error {
	address = netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
	if isPublic(address.Addr()) || slices.Contains(f.Allowed, address) {
		return nil
	}
	return fmt.Errorf("%w: %v", ErrPrivate, address)
}

// beforeConnect sees the very address that is dialled, so no answer of a name server gets around it.
func (f *Fetcher) beforeConnect(_, address string, _ syscall.RawConn) error {
	parsed, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return f.checkAddress(parsed)
}

// Check returns a URL in the one spelling by which it is judged and fetched. It
// refuses what it can tell without asking a name server.
func (f *Fetcher) Check(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errNoWebURL
	}
	if u.User != nil {
		return nil, errors.New("the URL must not hold a user or a password")
	}
	if strings.ContainsFunc(u.Host, func(r rune) bool { return r > '~' }) {
		return nil, errors.New("the host must be written in ASCII, with xn-- for other letters")
	}
	u = normalised(u)
	if u.Hostname() == "" {
		return nil, errNoWebURL
	}
	if literal, err := netip.ParseAddrPort(hostAndPort(u)); err == nil {
		return u, f.checkAddress(literal)
	}
	return u, nil
}

var errNoWebURL = errors.New("the URL must start with http:// or https:// and a host")

// normalised follows RFC 3986, section 6, so that no other spelling gets around a rule about a host or a path.
func normalised(u *url.URL) *url.URL {
	host := strings.TrimRight(strings.ToLower(u.Hostname()), ".")
	port := cmp.Or(u.Port(), usualPort(u))
	if number, err := strconv.Atoi(port); err == nil {
		port = strconv.Itoa(number)
	}
	plain := &url.URL{Scheme: u.Scheme, Path: cmp.Or(u.Path, "/"), RawQuery: u.RawQuery, Fragment: u.Fragment}
	plain.Host = strings.TrimSuffix(net.JoinHostPort(host, port), ":"+usualPort(u))
	plain.RawPath = withoutNeedlessEscapes(u.EscapedPath())
	return plain.ResolveReference(plain) // which removes the segments . and ..
}

func withoutNeedlessEscapes(path string) string {
	parts := strings.Split(path, "%")
	for i, part := range parts[1:] {
		character, err := url.PathUnescape("%" + part[:min(2, len(part))])
		if err == nil && url.QueryEscape(character) == character {
			parts[i+1] = character + part[2:]
		} else {
			parts[i+1] = "%" + part
		}
	}
	return strings.Join(parts, "")
}

func usualPort(u *url.URL) string {
	if u.Scheme == "https" {
		return "443"
	}
	return "80"
}

func hostAndPort(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usualPort(u)))
}
