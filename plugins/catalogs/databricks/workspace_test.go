package databricks

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"tenon/sdk"
	"tenon/sdk/catalog"
)

// workspace is a mock of what only Databricks serves: OAuth, cloud credentials, pages and SQL.
type workspace struct {
	// posted has "path body" for each POST but those that sign in.
	posted   []string
	lifetime time.Duration
	busy     int
}

var mockTables = map[string]string{
	"main.s.orders":  `{"table_id": "7", "table_type": "EXTERNAL", "data_source_format": "DELTA", "storage_location": "s3://b/elsewhere", "columns": [{"name": "id", "comment": "same"}]}`,
	"main.s.managed": `{"table_type": "MANAGED", "data_source_format": "DELTA", "storage_location": "s3://b/m"}`,
	"main.s.uniform": `{"table_type": "MANAGED", "data_source_format": "DELTA", "properties": {"delta.universalFormat.enabledFormats": "iceberg"}}`,
	"main.s.report":  `{"table_type": "VIEW"}`,
}

func (m *workspace) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if user, password, _ := r.BasicAuth(); r.URL.Path == tokenPath && user == "id" && password == "secret" && r.FormValue("scope") == tokenScope {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token": "issued", "expires_in": 3600}`)
		return
	}
	if r.Method == http.MethodPost {
		var body object
		_ = json.NewDecoder(r.Body).Decode(&body)
		m.posted = append(m.posted, fmt.Sprint(r.URL.Path, " ", body))
	}
	switch name, isTable := strings.CutPrefix(r.URL.Path, unityAPI+"/tables/"); {
	case r.Header.Get("Authorization") != "Bearer issued":
		w.WriteHeader(http.StatusUnauthorized)
	case m.busy > 0:
		m.busy--
		w.WriteHeader(http.StatusTooManyRequests)
	case isTable && mockTables[name] == "":
		http.Error(w, `{"error_code": "TABLE_DOES_NOT_EXIST"}`, http.StatusNotFound)
	case isTable:
		fmt.Fprint(w, mockTables[name])
	case r.URL.Path == unityAPI+"/schemas" && r.FormValue("page_token") == "":
		fmt.Fprint(w, `{"schemas": [{"name": "a"}], "next_page_token": "2"}`)
	case r.URL.Path == unityAPI+"/schemas":
		fmt.Fprint(w, `{"schemas": [{"name": "b"}]}`)
	case r.URL.Path == unityAPI+"/catalogs/main":
		fmt.Fprint(w, `{"storage_root": "s3://b/root/"}`)
	case strings.HasPrefix(r.URL.Path, "/api/2.0/unity-catalog/temporary-"):
		fmt.Fprintf(w, `{"aws_temp_credentials": {"access_key_id": "k", "secret_access_key": "s", "session_token": "t"}, "expiration_time": %d}`,
			time.Now().Add(m.lifetime).UnixMilli())
	default:
		fmt.Fprint(w, `{"status": {"state": "SUCCEEDED"}}`)
	}
}

func openMock(t *testing.T) (*Catalog, *workspace) {
	t.Helper()
	mock := &workspace{lifetime: time.Hour}
	server := httptest.NewServer(mock)
	t.Cleanup(server.Close)
	c, err := Open(catalog.Entry{}, &Config{
		CatalogName: "main", Host: server.URL, ClientID: "id", ClientSecret: "secret", TableFormat: formatDelta,
		DocsHTTPPath: "/sql/1.0/warehouses/w1", StorageOptions: map[string]string{"aws_region": "north"},
	})
	if err != nil {
		t.Fatal(err)
	}
	return c, mock
}

func named(name string) catalog.Table { return catalog.Table{Schema: "s", Identifier: name} }

func TestListingIsPagedAndRetried(t *testing.T) {
	c, mock := openMock(t)
	mock.busy = 1
	if schemas, err := c.ListSchemas(t.Context()); err != nil || !slices.Equal(schemas, []string{"a", "b"}) {
		t.Errorf("got %q, %v", schemas, err)
	}
}

func TestCredentialsAreReusedUntilNearTheirEnd(t *testing.T) {
	c, mock := openMock(t)
	locateTwice := func(name string, access catalog.Access, want string) {
		for range 2 {
			found, err := c.Locate(t.Context(), named(name), access)
			if err != nil || found.URI != want || !found.Inherit || found.Options["aws_session_token"] != "t" || found.Options["aws_region"] != "north" {
				t.Errorf("%s: got %v, %v", name, found, err)
			}
		}
	}
	locateTwice("orders", catalog.ToRead, "s3://b/elsewhere")
	mock.lifetime = time.Minute
	locateTwice("fresh", catalog.ToOverwrite, "s3://b/root/s/fresh")
	const create = "/api/2.0/unity-catalog/temporary-path-credentials map[operation:PATH_CREATE_TABLE url:s3://b/root/s/fresh]"
	if want := []string{"/api/2.0/unity-catalog/temporary-table-credentials map[operation:READ table_id:7]", create, create}; !slices.Equal(mock.posted, want) {
		t.Errorf("posted %q", mock.posted)
	}
}

func TestTablesThatCannotBeChanged(t *testing.T) {
	c, _ := openMock(t)
	for name, want := range map[string]string{"managed": "managed Delta table", "uniform": "is stored as iceberg", "report": "kind view", "a.b": "has a dot"} {
		table := named(name)
		table.Config = sdk.MapOf(map[string]any{"table_format": "delta"})
		if _, err := c.Locate(t.Context(), table, catalog.ToChange); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestChangedCommentsStayTextInSQL(t *testing.T) {
	c, mock := openMock(t)
	err := c.Register(t.Context(), named("orders"), catalog.Commit{Comment: `it's \ ${x}`, Schema: `{"fields": [
		{"name": "id", "type": "long", "metadata": {"comment": "same"}}, {"name": "a` + "`" + `b", "type": "long", "metadata": {"comment": "new"}}]}`})
	want := []string{"COMMENT ON TABLE `main`.`s`.`orders` IS " + `'it\'s \\ \u0024{x}' `, "ALTER TABLE `main`.`s`.`orders` ALTER COLUMN `a``b` COMMENT 'new' "}
	if err != nil || !slices.EqualFunc(mock.posted, want, strings.Contains) {
		t.Errorf("posted %q, %v", mock.posted, err)
	}
}

func TestColumnTypes(t *testing.T) {
	columns, err := columnsOf(catalog.Commit{PartitionBy: []string{"b"}, Schema: `{"fields": [
		{"name": "a", "type": "integer"}, {"name": "b", "type": "decimal(10,2)"},
		{"name": "c", "type": {"type": "array", "elementType": {"type": "struct", "fields": [{"name": "x", "type": "long"}]}}}]}`})
	var got []string
	for _, c := range columns {
		got = append(got, fmt.Sprint(c.TypeName, " ", c.TypeText, " ", c.PartitionIndex != nil))
	}
	if want := []string{"INT int false", "DECIMAL decimal(10,2) true", "ARRAY array<struct<`x`:bigint>> false"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
