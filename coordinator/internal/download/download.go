// Package download fetches files over HTTP, patiently, and keeps the credentials
// in an address out of the log and of errors.
package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"tenon/coordinator/internal/events"
)

const (
	// answerTimeout bounds the wait for a server's first word, and downloadTimeout a whole download.
	answerTimeout   = 30 * time.Second
	downloadTimeout = 10 * time.Minute
	// attempts is how often a download is tried; the pause between tries doubles from firstPause.
	attempts   = 5
	firstPause = 100 * time.Millisecond

	maxRedirects = 10
)

// ErrNotFound is the cause when the server has no such file.
var ErrNotFound = errors.New("not found")

var errBusy = errors.New("the server is in trouble")

// Client is safe for concurrent use.
type Client struct {
	http *http.Client
	log  *events.Log
}

// New takes its proxy from the invocation's environment, not the process's.
func New(env map[string]string, log *events.Log) *Client {
	proxy := (&httpproxy.Config{
		HTTPProxy:  cmp.Or(env["HTTP_PROXY"], env["http_proxy"]),
		HTTPSProxy: cmp.Or(env["HTTPS_PROXY"], env["https_proxy"]),
		NoProxy:    cmp.Or(env["NO_PROXY"], env["no_proxy"]),
	}).ProxyFunc()
	return &Client{log: log, http: &http.Client{Timeout: downloadTimeout, CheckRedirect: checkRedirect, Transport: &http.Transport{
		Proxy:                 func(request *http.Request) (*url.URL, error) { return proxy(request.URL) },
		DialContext:           (&net.Dialer{Timeout: answerTimeout}).DialContext,
		TLSHandshakeTimeout:   answerTimeout,
		ResponseHeaderTimeout: answerTimeout,
		ForceAttemptHTTP2:     true,
	}}}
}

// Close ends the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	// The referrer would hand the first address's query, which may be a token, to another server.
	next.Header.Del("Referer")
	switch {
	case len(earlier) >= maxRedirects:
		return fmt.Errorf("it redirects more than %d times", maxRedirects)
	case earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("it redirects from HTTPS to plain HTTP")
	}
	return nil
}

// Shown returns an address without its user, password and query.
func Shown(address string) string {
	parsed, err := url.Parse(address)
	// A password with a bare "/" or "#" leaves its "@" in a later part.
	if err != nil || strings.Contains(parsed.Path+parsed.Fragment, "@") {
		return "the address"
	}
	return parsed.Scheme + "://" + parsed.Host + parsed.EscapedPath()
}

// Get hands a body to read, again if the failure may pass.
func (c *Client) Get(ctx context.Context, address string, read func(io.Reader) error) error {
	shown := Shown(address)
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, 2*pause {
		c.log.Notef(events.Debug, "Downloading %s", shown)
		err := c.getOnce(ctx, address, read)
		if err == nil {
			return nil
		}
		_, broken := errors.AsType[net.Error](err)
		if attempt == attempts || !broken && !errors.Is(err, errBusy) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("cannot download %s: %w", shown, err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (c *Client) getOnce(ctx context.Context, address string, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		// The cause can quote a piece of the password.
		return errors.New("it is not a valid URL; write characters such as / and # in a password as %2F and %23")
	}
	response, err := c.http.Do(request)
	if err != nil {
		// The errors of net/url repeat the address, credentials and all, so only their causes go on.
		return cmp.Or(errors.Unwrap(err), err)
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		return read(response.Body)
	case status == http.StatusNotFound:
		return ErrNotFound
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		return fmt.Errorf("%w: %s", errBusy, response.Status)
	}
	return fmt.Errorf("the server answered %s", response.Status)
}
