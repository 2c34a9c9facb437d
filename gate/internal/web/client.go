package web

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// Attempts is how often a client that retries sends one request.
const Attempts = 5

const (
	maxRedirects     = 5
	maxBackoff       = 30 * time.Second
	maxRateLimitWait = 2 * time.Minute
	maxReplyBytes    = 1 << 20
	maxIdlePerHost   = 32
)

// ClientOptions say how patient a client is. With the zero value it sends each
// request once, and waits for as long as the request's context allows.
type ClientOptions struct {
	// Timeout limits each attempt, its body included.
	Timeout time.Duration
	Retry   *Retry
}

// A Retry makes a client try again after 429, 5xx and a lost connection.
type Retry struct {
	// FirstWait doubles with each attempt. Zero means a second.
	FirstWait time.Duration
	// RepeatPosts lets a POST be sent again although it may have taken effect.
	RepeatPosts bool
	// RateLimit, if set, recognises a server's own way of asking for a wait. Up
	// to two minutes are waited out, also for a POST; a longer limit is final.
	RateLimit func(*http.Response) (wait time.Duration, limited bool)
}

// A Client follows a redirect only within the request's origin and with its
// method, so that headers reach no other host and a POST never becomes a GET.
// Any other redirect is the response. It is safe for concurrent use.
type Client struct {
	http  *http.Client
	retry *Retry
}

// NewClient returns a client with connections of its own.
func NewClient(options ClientOptions) *Client {
	return &Client{
		http:  &http.Client{Transport: NewTransport(), Timeout: options.Timeout, CheckRedirect: checkRedirect},
		retry: options.Retry,
	}
}

// NewTransport returns connections for a proxy, which neither retries nor follows redirects.
func NewTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = maxIdlePerHost
	return transport
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	sameOrigin := next.URL.Scheme == first.URL.Scheme && strings.EqualFold(next.URL.Host, first.URL.Host)
	if !sameOrigin || next.Method != first.Method || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// Close drops the connections that are not in use.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Do sends a request. The caller reads the response's body, and closes it.
func (c *Client) Do(request *http.Request) (*http.Response, error) {
	return c.do(request, nil)
}

// A Request is what [Client.Fetch] sends.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        []byte
	// Check, if set, may reject a reply. That counts as a failed attempt.
	Check func(Reply) error
}

// A Reply is a whole response of up to 1 MiB.
type Reply struct {
	Status int
	Body   []byte
}

// Fetch sends a request and reads its reply. One that is cut short counts as a
// failed attempt. A status other than success is no error.
func (c *Client) Fetch(ctx context.Context, r Request) (Reply, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return Reply{}, WithoutURL(err)
	}
	if r.Header != nil {
		request.Header = r.Header
	}
	var body []byte
	response, err := c.do(request, func(response *http.Response) (err error) {
		body, err = ReadAll(response.Body, maxReplyBytes)
		if err != nil || r.Check == nil {
			return err
		}
		return r.Check(Reply{Status: response.StatusCode, Body: body})
	})
	if err != nil {
		return Reply{}, err
	}
	return Reply{Status: response.StatusCode, Body: body}, response.Body.Close()
}

// do calls read, if it is set, within each attempt that would be the last.
func (c *Client) do(request *http.Request, read func(*http.Response) error) (*http.Response, error) {
	repeatable, err := retryablehttp.FromRequest(request)
	if err != nil {
		return nil, err
	}
	repeatable.SetResponseHandler(read)
	response, err := c.attemptsOf(request.Method).Do(repeatable)
	if err != nil {
		if response != nil {
			_ = response.Body.Close() // the error says more
		}
		return nil, WithoutURL(err)
	}
	return response, nil
}

// attemptsOf has no logger, which would print signed addresses.
func (c *Client) attemptsOf(method string) *retryablehttp.Client {
	attempts := &retryablehttp.Client{HTTPClient: c.http, ErrorHandler: retryablehttp.PassthroughErrorHandler}
	retry := c.retry
	if retry == nil {
		attempts.CheckRetry = func(context.Context, *http.Response, error) (bool, error) { return false, nil }
		return attempts
	}
	attempts.RetryMax = Attempts - 1
	attempts.CheckRetry = func(ctx context.Context, response *http.Response, err error) (bool, error) {
		if wait, limited := retry.rateLimit(response); limited {
			return wait <= maxRateLimitWait, nil
		}
		if method == http.MethodPost && !retry.RepeatPosts {
			return false, nil
		}
		return retryablehttp.DefaultRetryPolicy(ctx, response, err)
	}
	attempts.Backoff = func(_, _ time.Duration, attempt int, response *http.Response) time.Duration {
		if wait, limited := retry.rateLimit(response); limited {
			return wait
		}
		firstWait := cmp.Or(retry.FirstWait, time.Second)
		return min(maxBackoff, retryablehttp.DefaultBackoff(firstWait, maxBackoff, attempt, response))
	}
	return attempts
}

func (r *Retry) rateLimit(response *http.Response) (wait time.Duration, limited bool) {
	if r.RateLimit == nil || response == nil {
		return 0, false
	}
	return r.RateLimit(response)
}
