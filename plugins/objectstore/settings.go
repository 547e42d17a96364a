package objectstore

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Setting is a storage option.
type Setting struct {
	// Names has the setting's own name, then the others that it goes by.
	Names []string
	// Variables give its value where no option does.
	Variables []string
	// Identity marks what says who is asking. If an option gives one such
	// setting, the environment gives none, so that two identities are never mixed.
	Identity bool
}

// Settings holds the values that are set, by their own names.
type Settings map[string]string

// Variables names the environment variables that the driver reads.
func (d Driver) Variables() (names []string) {
	for _, setting := range d.Settings {
		names = append(names, setting.Variables...)
	}
	return names
}

func (c Config) resolve(known []Setting) (Settings, error) {
	settings, identified := Settings{}, false
	for _, name := range slices.Sorted(maps.Keys(c.Options)) {
		at := slices.IndexFunc(known, func(setting Setting) bool { return slices.Contains(setting.Names, strings.ToLower(name)) })
		if at < 0 {
			var names []string
			for _, setting := range known {
				names = append(names, setting.Names[0])
			}
			return nil, fmt.Errorf("the storage option %q is not supported; these are: %s", name, strings.Join(names, ", "))
		}
		if value := c.Options[name]; value != "" {
			settings[known[at].Names[0]], identified = value, identified || known[at].Identity
		}
	}
	for _, setting := range known {
		for _, variable := range setting.Variables {
			if name := setting.Names[0]; settings[name] == "" && c.Env[variable] != "" && (!identified || !setting.Identity) {
				settings[name] = c.Env[variable]
			}
		}
	}
	return settings, nil
}

// IsOn reads a setting that is true or false.
func (s Settings) IsOn(name string) bool {
	return slices.Contains([]string{"true", "1", "on", "yes", "y"}, strings.ToLower(s[name]))
}

// HTTPSettings gives the settings that [Settings.HTTP] reads. Each also goes by a cloud's prefix, such as "aws_".
func HTTPSettings(prefix string) []Setting {
	var settings []Setting
	for _, name := range []string{"allow_http", "allow_invalid_certificates", "connect_timeout", "max_retries", "proxy_url", "timeout"} {
		settings = append(settings, Setting{Names: []string{name, prefix + name}, Variables: []string{strings.ToUpper(prefix + name)}})
	}
	return settings
}

// HTTP says how to send requests.
type HTTP struct {
	Client  *http.Client
	Retries int
}

// HTTP gives the way to an endpoint, which is "" for the cloud's own. The
// timeout is for silence, not for a whole request, so that a file may be of any size.
func (s Settings) HTTP(endpoint string) (HTTP, error) {
	if address, err := url.Parse(endpoint); endpoint != "" {
		if err != nil || address.Host == "" || address.User != nil || address.RawQuery != "" || address.Scheme != "https" && address.Scheme != "http" {
			return HTTP{}, fmt.Errorf("the endpoint must be like https://host:port, without a password or a query")
		}
		if address.Scheme == "http" && !s.IsOn("allow_http") {
			return HTTP{}, fmt.Errorf("the endpoint %s is not encrypted; set the storage option allow_http to use it", endpoint)
		}
	}
	retries, err := strconv.Atoi(cmp.Or(s["max_retries"], "3"))
	if err != nil || retries < 0 || retries > 100 {
		return HTTP{}, fmt.Errorf("the storage option max_retries is %q, not a number from 0 to 100", s["max_retries"])
	}
	silence, err := s.duration("timeout", time.Minute)
	if err != nil {
		return HTTP{}, err
	}
	var dialer net.Dialer
	if dialer.Timeout, err = s.duration("connect_timeout", 10*time.Second); err != nil {
		return HTTP{}, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 4 * Transfers, IdleConnTimeout: silence / 2, DisableCompression: true,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: s.IsOn("allow_invalid_certificates")},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			return impatient{conn, silence}, err
		},
	}
	if s["proxy_url"] != "" {
		proxy, err := url.Parse(s["proxy_url"])
		if err != nil || proxy.Host == "" {
			return HTTP{}, fmt.Errorf("the storage option proxy_url must be like http://host:port")
		}
		transport.Proxy = http.ProxyURL(proxy)
	}
	// A redirect would carry a token to a host that nobody named.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return HTTP{&http.Client{Transport: transport, CheckRedirect: stay}, retries}, nil
}

func (s Settings) duration(name string, fallback time.Duration) (time.Duration, error) {
	text := cmp.Or(s[name], fallback.String())
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || duration <= 0 {
		return 0, fmt.Errorf("the storage option %s is %q, not a time such as 30s", name, s[name])
	}
	return duration, nil
}

// impatient is a connection that fails once nothing has moved either way for a while.
type impatient struct {
	net.Conn
	silence time.Duration
}

func (c impatient) Read(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence)) // A closed connection fails the read too.
	return c.Conn.Read(data)
}

func (c impatient) Write(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Write(data)
}
