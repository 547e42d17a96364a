package tables

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"tenon/sdk"
	"tenon/sdk/catalog"
)

// viewFile is the content of SCHEMA/NAME.view.
type viewFile struct {
	SQL            string            `json:"sql"`
	Comment        string            `json:"comment,omitempty"`
	ColumnComments map[string]string `json:"column_comments,omitempty"`
}

func (t *Table) openView(ctx context.Context) (found bool, err error) {
	content, err := t.place.bucket.Get(ctx, t.place.key)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var view viewFile
	if err := json.Unmarshal(content, &view); err != nil || view.SQL == "" {
		return false, fmt.Errorf("%s is not the definition of a view, which is JSON with the key \"sql\"", t.place.URI)
	}
	t.Query, t.Comment, t.Version = view.SQL, view.Comment, view.SQL
	for name, comment := range view.ColumnComments {
		t.Columns = append(t.Columns, Column{Name: name, Comment: comment})
	}
	return true, nil
}

// ReplaceView makes a name a view, whatever it was.
func (a Access) ReplaceView(ctx context.Context, name Name, query string) error {
	if err := a.putView(ctx, name, viewFile{SQL: query}); err != nil {
		return err
	}
	return a.dropOthers(ctx, name, catalog.View)
}

func (a Access) putView(ctx context.Context, name Name, view viewFile) error {
	at, err := a.locate(ctx, name.Catalog, name.in(catalog.View), catalog.ToOverwrite)
	if err != nil {
		return err
	}
	if at.URI == "" {
		return sdk.Unsupportedf("the catalog %s cannot hold views", name.Catalog).WithHint("set materialized to table or ephemeral")
	}
	content, err := json.MarshalIndent(view, "", "  ")
	if err != nil {
		return err
	}
	return at.bucket.Put(ctx, at.key, bytes.NewReader(append(content, '\n')))
}
