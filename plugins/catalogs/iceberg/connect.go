package iceberg

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog/rest"
	icesql "github.com/apache/iceberg-go/catalog/sql"
	_ "github.com/jackc/pgx/v5/stdlib" // The driver "pgx".
	_ "modernc.org/sqlite"             // The driver "sqlite".

	"tenon/sdk"
	"tenon/sdk/adapterv1"
)

func (c *Catalog) connect(ctx context.Context) (connected backend, err error) {
	properties := iceberg.Properties{"warehouse": c.config.Warehouse}
	maps.Copy(properties, c.config.Properties)
	if c.config.Kind == kindSQL {
		connected, err = c.connectSQL(properties)
	} else {
		// The client keeps its context, to renew its token.
		connected, err = c.connectREST(context.WithoutCancel(ctx), properties)
	}
	if err != nil {
		return nil, sdk.Errorf(adapterv1.FailureKind_FAILURE_KIND_CONNECTION, "cannot open the Iceberg catalog at %s: %v", c.config.URI, err)
	}
	return connected, nil
}

func (c *Catalog) connectSQL(properties iceberg.Properties) (backend, error) {
	_, address, _ := strings.Cut(c.config.address, "://")
	driver, dialect, source := "pgx", icesql.Postgres, "postgres://"+address
	if path, isSQLite := strings.CutPrefix(c.config.address, sqlitePrefix); isSQLite {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return nil, err
		}
		// A writer that locks at once waits its turn; one that first read would fail.
		file := url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: "_pragma=busy_timeout(60000)&_txlock=immediate"}
		driver, dialect, source = "sqlite", icesql.SQLite, file.String()
	}
	database, err := sql.Open(driver, source)
	if err != nil {
		return nil, err
	}
	connected, err := icesql.NewCatalog(c.name, database, dialect, properties)
	if err != nil {
		database.Close()
	}
	return connected, err
}

func (c *Catalog) connectREST(ctx context.Context, properties iceberg.Properties) (backend, error) {
	headers, files := map[string]string{}, iceberg.Properties{}
	for key, value := range c.config.Properties {
		if name, isHeader := strings.CutPrefix(key, headerPrefix); isHeader {
			headers[name] = value
		}
	}
	for _, key := range fileProperties() {
		if value, set := properties[key]; set {
			files[key] = value
		}
	}
	options := []rest.Option{
		rest.WithWarehouseLocation(c.config.Warehouse), rest.WithPrefix(properties["prefix"]),
		rest.WithOAuthToken(properties["token"]), rest.WithCredential(properties["credential"]),
		rest.WithScope(properties["scope"]), rest.WithAudience(properties["audience"]), rest.WithResource(properties["resource"]),
		rest.WithHeaders(headers), rest.WithAdditionalProps(files), rest.WithCustomTransport(stagingTransport{}),
	}
	if text := properties["oauth2-server-uri"]; text != "" {
		address, err := url.Parse(text)
		if err != nil {
			return nil, err
		}
		options = append(options, rest.WithAuthURI(address))
	}
	if properties.GetBool("rest.sigv4-enabled", false) {
		options = append(options, rest.WithSigV4RegionSvc(properties["rest.signing-region"], properties["rest.signing-name"]))
	}
	return rest.NewCatalog(ctx, c.name, c.config.address, options...)
}

// staging is the key that marks the context of a request to create a table.
type staging struct{}

// stagingTransport asks for a marked creation to be only staged. The library can
// stage one too, but commits it at once, before any data file could be written.
type stagingTransport struct{}

func (stagingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Context().Value(staging{}) != nil && strings.HasSuffix(request.URL.Path, "/tables") {
		defer request.Body.Close()
		var creation map[string]json.RawMessage
		if err := json.NewDecoder(request.Body).Decode(&creation); err != nil {
			return nil, err
		}
		creation["stage-create"] = json.RawMessage("true")
		body, err := json.Marshal(creation)
		if err != nil {
			return nil, err
		}
		request = request.Clone(request.Context())
		request.Body, request.GetBody, request.ContentLength = io.NopCloser(bytes.NewReader(body)), nil, int64(len(body))
	}
	return http.DefaultTransport.RoundTrip(request)
}
