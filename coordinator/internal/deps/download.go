package deps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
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
)

var (
	errNotFound = errors.New("not found")
	errBusy     = errors.New("the server is in trouble")
)

// newClient takes its proxy from the invocation's environment, not the process's.
func newClient(env map[string]string) *http.Client {
	proxy := (&httpproxy.Config{
		HTTPProxy:  cmp.Or(env["HTTP_PROXY"], env["http_proxy"]),
		HTTPSProxy: cmp.Or(env["HTTPS_PROXY"], env["https_proxy"]),
		NoProxy:    cmp.Or(env["NO_PROXY"], env["no_proxy"]),
	}).ProxyFunc()
	return &http.Client{Timeout: downloadTimeout, Transport: &http.Transport{
		Proxy:                 func(request *http.Request) (*url.URL, error) { return proxy(request.URL) },
		DialContext:           (&net.Dialer{Timeout: answerTimeout}).DialContext,
		TLSHandshakeTimeout:   answerTimeout,
		ResponseHeaderTimeout: answerTimeout,
		ForceAttemptHTTP2:     true,
	}}
}

// download hands a body to read, again if the failure may pass.
func (j *job) download(ctx context.Context, address string, read func(io.Reader) error) error {
	shown := withoutCredentials(address)
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, 2*pause {
		j.log.Notef(events.Debug, "Downloading %s", shown)
		err := j.downloadOnce(ctx, address, read)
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

func (j *job) downloadOnce(ctx context.Context, address string, read func(io.Reader) error) error {
	// The errors of net/url repeat the address, credentials and all, so only their causes go on.
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err)
	}
	response, err := j.client.Do(request)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err)
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		return read(response.Body)
	case status == http.StatusNotFound:
		return errNotFound
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		return fmt.Errorf("%w: %s", errBusy, response.Status)
	}
	return fmt.Errorf("the server answered %s", response.Status)
}
