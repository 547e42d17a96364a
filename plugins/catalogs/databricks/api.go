package databricks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
)

const (
	unityAPI = "/api/2.1/unity-catalog"
	// maxAttempts bounds how often a request is sent to a server that is too busy for it.
	maxAttempts = 6
	// maxReplyBytes is far above a page of the widest tables.
	maxReplyBytes = 256 << 20
)

type object = map[string]any

// apiError is a request's refusal.
type apiError struct {
	status  int
	Code    string `json:"error_code"`
	Message string `json:"message"`
}

func (e *apiError) Error() string {
	return fmt.Sprintf("Unity Catalog answered %s: %s", cmp.Or(e.Code, strconv.Itoa(e.status)), cmp.Or(e.Message, http.StatusText(e.status)))
}

func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*apiError](err)
	return ok && refusal.status == http.StatusNotFound
}

// unlessMissing passes over a missing schema or table, but not over a missing catalog or a server that is no Unity Catalog.
func unlessMissing(err error) error {
	if refusal, _ := errors.AsType[*apiError](err); isNotFound(err) && refusal.Code != "" && !strings.HasPrefix(refusal.Code, "CATALOG_") {
		return nil
	}
	return err
}

// call sends one request. body and reply may be nil.
func (c *Catalog) call(ctx context.Context, method, path string, body, reply any) error {
	var content []byte
	if body != nil {
		var err error
		if content, err = json.Marshal(body); err != nil {
			return err
		}
	}
	for attempt := 1; ; attempt++ {
		err := c.send(ctx, method, path, content, reply)
		refusal, refused := errors.AsType[*apiError](err)
		if !refused || attempt == maxAttempts || refusal.status != http.StatusTooManyRequests && refusal.status != http.StatusServiceUnavailable {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond << attempt):
		}
	}
}

func (c *Catalog) send(ctx context.Context, method, path string, content []byte, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.config.Host+path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	if content != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.config.WorkspaceID != "" {
		request.Header.Set(workspaceHeader, c.config.WorkspaceID)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return cmp.Or[error](ctx.Err(), sdk.Errorf(adapterv1.FailureKind_FAILURE_KIND_CONNECTION, "cannot reach Unity Catalog: %v", err))
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	switch {
	case err != nil:
		return err
	case response.StatusCode >= http.StatusMultipleChoices:
		refusal := &apiError{status: response.StatusCode}
		// A proxy's page is not JSON, and then the status says all.
		_ = json.Unmarshal(answer, refusal)
		return refusal
	case reply != nil && json.Unmarshal(answer, reply) != nil:
		return fmt.Errorf("%s did not answer as Unity Catalog does", c.config.Host)
	}
	return nil
}

// page is a part of a listing.
type page struct {
	Schemas []struct{ Name string }
	Tables  []tableInfo
	Next    string `json:"next_page_token"`
}

// list gathers all pages of a listing in the catalog.
func (c *Catalog) list(ctx context.Context, what string, query url.Values) (all page, err error) {
	query.Set("catalog_name", c.config.CatalogName)
	query.Set("max_results", "0")
	for {
		var part page
		if err := c.call(ctx, http.MethodGet, unityAPI+"/"+what+"?"+query.Encode(), nil, &part); err != nil {
			return page{}, err
		}
		if all.Schemas, all.Tables = append(all.Schemas, part.Schemas...), append(all.Tables, part.Tables...); part.Next == "" {
			return all, nil
		}
		query.Set("page_token", part.Next)
	}
}

// pathOf gives the address of a schema or a table of the catalog.
func (c *Catalog) pathOf(what string, names ...string) (string, error) {
	for _, name := range names {
		if strings.Contains(name, ".") {
			return "", sdk.ConfigErrorf("", "the name %q has a dot, which Unity Catalog does not allow", name)
		}
	}
	return unityAPI + "/" + what + "/" + url.PathEscape(strings.Join(append([]string{c.config.CatalogName}, names...), ".")), nil
}
