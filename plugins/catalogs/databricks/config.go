package databricks

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"tenon/sdk"
	"tenon/sdk/catalog"
)

const (
	formatDelta   = "delta"
	formatIceberg = "iceberg"

	tokenPath  = "/oidc/v1/token"
	tokenScope = "all-apis"
	// requestTimeout is above the 50 seconds for which a SQL statement is waited on.
	requestTimeout = 90 * time.Second
)

// Config holds the keys of a profile's entry.
type Config struct {
	CatalogName    string            `key:"catalog_name,required,safe" help:"the catalog in Unity Catalog"`
	Host           string            `key:"host,safe" help:"the workspace's address"`
	TableFormat    string            `key:"default_table_format,safe" alias:"table_format" oneof:"delta,iceberg" default:"delta"`
	DocsHTTPPath   string            `key:"persist_docs_http_path,safe" help:"a SQL warehouse that copies comments into Unity Catalog"`
	WorkspaceID    string            `key:"workspace_id"`
	AuthType       string            `key:"auth_type" oneof:"pat,oauth-m2m"`
	Token          string            `key:"token,secret"`
	ClientID       string            `key:"client_id"`
	ClientSecret   string            `key:"client_secret,secret"`
	StorageOptions map[string]string `key:"storage_options" help:"added to the credentials that Unity Catalog gives, such as aws_region"`
}

// ModelConfig holds the config keys that the catalog reads.
type ModelConfig struct {
	TableFormat string `key:"table_format" oneof:"delta,iceberg"`
}

// Open checks an entry.
func Open(entry catalog.Entry, config *Config) (*Catalog, error) {
	config.Host = strings.TrimRight(cmp.Or(config.Host, os.Getenv("DATABRICKS_HOST")), "/")
	if !strings.Contains(config.Host, "://") {
		config.Host = "https://" + config.Host
	}
	address, err := url.Parse(config.Host)
	if err != nil || address.Host == "" || address.User != nil || address.Scheme != "https" && address.Scheme != "http" {
		config.Host = ""
		return nil, sdk.ConfigErrorf("host", "the databricks catalog needs a host such as https://NAME.cloud.databricks.com").
			WithHint("set host, or the variable DATABRICKS_HOST")
	}
	config.Host = address.Scheme + "://" + address.Host
	if config.DocsHTTPPath != "" && !strings.Contains(config.DocsHTTPPath, "/warehouses/") && !strings.Contains(config.DocsHTTPPath, "/endpoints/") {
		return nil, sdk.ConfigErrorf("persist_docs_http_path", "persist_docs_http_path must be like /sql/1.0/warehouses/ID")
	}
	client, err := config.client()
	if err != nil {
		return nil, err
	}
	return &Catalog{entry: entry, config: config, client: client}, nil
}

// client signs in with a token, as a service principal, or not at all.
func (config *Config) client() (*http.Client, error) {
	if config.Token+config.ClientID+config.ClientSecret == "" {
		config.Token, config.ClientID, config.ClientSecret = os.Getenv("DATABRICKS_TOKEN"), os.Getenv("DATABRICKS_CLIENT_ID"), os.Getenv("DATABRICKS_CLIENT_SECRET")
	}
	switch config.AuthType {
	case "pat":
		config.ClientID, config.ClientSecret = "", ""
	case "oauth-m2m":
		config.Token = ""
	}
	// A redirect would carry the token to a host that nobody named.
	client := &http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	switch principal := config.ClientID + config.ClientSecret; {
	case config.Token != "" && principal != "":
		return nil, sdk.ConfigErrorf("token", "the databricks catalog has both a token and a client_id").WithHint("remove one, or set auth_type")
	case config.Token != "":
		client.Transport = &oauth2.Transport{Source: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: config.Token})}
	case config.ClientID != "" && config.ClientSecret != "":
		login := clientcredentials.Config{
			ClientID: config.ClientID, ClientSecret: config.ClientSecret, TokenURL: config.Host + tokenPath,
			Scopes: []string{tokenScope}, AuthStyle: oauth2.AuthStyleInHeader,
		}
		plain := *client
		client.Transport = &oauth2.Transport{Source: login.TokenSource(context.WithValue(context.Background(), oauth2.HTTPClient, &plain))}
	case principal != "" || config.AuthType != "":
		return nil, sdk.ConfigErrorf("auth_type", "the databricks catalog needs a token, or both client_id and client_secret")
	}
	return client, nil
}

func (config *Config) docsWarehouse() string { return path.Base(config.DocsHTTPPath) }

// wantedFormat is the format that a table is to be written in.
func (config *Config) wantedFormat(table catalog.Table) (string, error) {
	var model ModelConfig
	err := table.DecodeConfig(&model)
	return cmp.Or(model.TableFormat, config.TableFormat), err
}
