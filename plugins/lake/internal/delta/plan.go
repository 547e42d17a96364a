package delta

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// clone gives a copy without nil, which other readers refuse where they expect a list or a map.
func (m metadata) clone() *metadata {
	m.Format.Provider = "parquet"
	if m.Format.Options == nil {
		m.Format.Options = map[string]string{}
	}
	if m.Configuration = maps.Clone(m.Configuration); m.Configuration == nil {
		m.Configuration = map[string]string{}
	}
	m.PartitionColumns = append([]string{}, m.PartitionColumns...)
	return &m
}

// plan gives the table as a change will leave it, but without files, and tells
// whether the files that stay must be rewritten. The columns given are the query's.
func (t *Table) plan(base *Snapshot, change Change, given []Column) (target *Snapshot, rewrite bool, err error) {
	next := newState()
	var before []field
	if base == nil {
		next.metadata = metadata{ID: newUUID(), CreatedTime: time.Now().UnixMilli()}.clone()
	} else {
		next.metadata, next.protocol, before = base.state.metadata.clone(), base.state.protocol, base.fields
	}
	columns := change.Columns
	if len(columns) == 0 && change.Overwrite {
		columns = given
	}
	fields := slices.Clone(before)
	if len(columns) > 0 {
		if fields, err = fieldsOf(columns); err != nil {
			return nil, false, err
		}
	}
	if len(fields) == 0 {
		return nil, false, errors.New("a new table needs a query or columns")
	}
	if change.Overwrite {
		if next.metadata.PartitionColumns, err = checkPartitioning(fields, change.PartitionBy); err != nil {
			return nil, false, err
		}
	} else if len(columns) > 0 {
		if rewrite, err = evolve(base, fields); err != nil {
			return nil, false, err
		}
	}
	setComments(fields, before, change.Comments)
	if change.Description != nil {
		next.metadata.Description = *change.Description
	}
	// Another writer's spelling of an unchanged schema stays, so that the commit changes no metadata.
	if schema := encodeSchema(fields); base == nil || schema != encodeSchema(before) {
		next.metadata.SchemaString, next.protocol = schema, protocolFor(next.protocol, fields)
	}
	if err := next.setProperties(change.Properties); err != nil {
		return nil, false, err
	}
	target, err = t.snapshotOf(next)
	return target, rewrite, err
}

// evolve makes the fields keep what the base knows of them, and tells whether its files no longer fit.
// A dropped column must leave the files too, or its values would come back with a later column of its name.
func evolve(base *Snapshot, fields []field) (rewrite bool, err error) {
	for _, old := range base.fields {
		f := findField(fields, old.Name)
		if f == nil {
			if slices.Contains(base.PartitionBy, old.Name) {
				return false, fmt.Errorf("cannot drop the column %q, by which the table is partitioned", old.Name)
			}
			rewrite = true
			continue
		}
		metadata := maps.Clone(old.Metadata)
		maps.Copy(metadata, f.Metadata)
		f.Name, f.Metadata = old.Name, metadata
		if f.Type.sql() == old.Type.sql() {
			f.Type = old.Type
		} else {
			rewrite = true
		}
	}
	for _, f := range fields {
		if old := findField(base.fields, f.Name); !f.Nullable && (old == nil || old.Nullable) {
			rewrite = true
		}
	}
	if rewrite {
		_, err = checkPartitioning(fields, base.PartitionBy)
	}
	return rewrite, err
}

// setComments gives each field the comment asked for, else its own, else the one it had before.
func setComments(fields, before []field, comments map[string]string) {
	asked := make(map[string]string, len(comments))
	for _, old := range before {
		if f := findField(fields, old.Name); old.comment() != "" && f != nil && f.comment() == "" {
			asked[strings.ToLower(old.Name)] = old.comment()
		}
	}
	for name, comment := range comments {
		asked[strings.ToLower(name)] = comment
	}
	for i := range fields {
		if comment, found := asked[strings.ToLower(fields[i].Name)]; found {
			fields[i].Metadata = maps.Clone(fields[i].Metadata)
			if fields[i].Metadata["comment"] = comment; comment == "" {
				delete(fields[i].Metadata, "comment")
			}
		}
	}
}
