package delta

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"tenon/plugins/duckfamily"
	"tenon/plugins/objectstore"
)

// ScanOptions adds columns after the table's own.
type ScanOptions struct {
	// FileColumn, if set, names an integer column: the index of the row's file among those scanned.
	FileColumn string
	// RowColumn, if set, names an integer column: the row's position in its file.
	RowColumn string
}

// Scan is a query of some files' rows, which can be run any number of times until it is closed.
type Scan struct {
	// SQL is a select statement without parentheses, fit for a view or a subquery.
	SQL string
	// Whole lists the local files if they hold just the scan's rows, under the table's own names for its columns.
	Whole []string

	files, deleted *objectstore.Lease
}

// Close lets the cache evict the scan's files.
func (s *Scan) Close() {
	s.files.Close()
	s.deleted.Close()
}

// EmptySQL is a query with the table's columns and no rows, which reads no file.
func (s *Snapshot) EmptySQL() string { return s.emptySQL(ScanOptions{}) }

func (s *Snapshot) emptySQL(options ScanOptions) string {
	return "select " + joinEach(s.Columns, func(column Column) string {
		return "null::" + column.Type + " as " + duckfamily.Quote(column.Name)
	}) + options.columns("null", "null") + " where false"
}

func (o ScanOptions) columns(file, row string) (sql string) {
	if o.FileColumn != "" {
		sql += ", " + file + "::bigint as " + duckfamily.Quote(o.FileColumn)
	}
	if o.RowColumn != "" {
		sql += ", " + row + "::bigint as " + duckfamily.Quote(o.RowColumn)
	}
	return sql
}

// Scan fetches files of the snapshot, such as all its Files, and gives the query of their rows.
func (s *Snapshot) Scan(ctx context.Context, files []*File, options ScanOptions) (*Scan, error) {
	if err := s.readable(); err != nil {
		return nil, err
	}
	scan := &Scan{SQL: s.emptySQL(options)}
	if len(files) == 0 {
		return scan, nil
	}
	if err := s.fill(ctx, scan, files, options); err != nil {
		scan.Close()
		return nil, s.table.fail(err)
	}
	return scan, nil
}

func (s *Snapshot) fill(ctx context.Context, scan *Scan, files []*File, options ScanOptions) (err error) {
	wants := make([]objectstore.Want, len(files))
	for i, file := range files {
		if wants[i], err = s.table.locate("", file.add.Path); err != nil {
			return err
		}
		wants[i].Object = cached(wants[i].Object.Key, file.add)
	}
	if scan.files, err = s.table.cache.Fetch(ctx, wants); err != nil {
		return err
	}
	paths := "[" + joinEach(scan.files.Paths, pathLiteral) + "]"
	selected, stored, err := s.selection(files)
	if err != nil {
		return err
	}
	// Most writers leave NaN out of a file's bounds. And given a schema, DuckDB opens no
	// file to plan a query, so without the count it would take the largest table for a small one.
	scan.SQL = fmt.Sprintf("select %s%s\nfrom read_parquet(%s, hive_partitioning = false, can_have_nan = true, explicit_cardinality = %d, schema = map {%s}) stored",
		strings.Join(selected, ", "), options.columns("stored.file_index", "stored.file_row_number"), paths, estimateRows(files), strings.Join(stored, ", "))
	if slices.ContainsFunc(files, func(file *File) bool { return file.add.DeletionVector != nil }) {
		if scan.deleted, err = s.table.cache.Scratch(); err != nil {
			return err
		}
		deleted, err := s.table.deletedRows(ctx, files, scan.deleted.Paths[0])
		if err != nil {
			return err
		}
		scan.SQL += "\nanti join (" + deleted + ") deleted on deleted.file = stored.file_index and deleted.position = stored.file_row_number"
	} else if s.mapping() == "" && len(s.PartitionBy) == 0 {
		scan.Whole = scan.files.Paths
	}
	scan.SQL += s.nestedIDCheck(paths)
	return nil
}

// estimateRows guesses from its size for a file without statistics.
func estimateRows(files []*File) int64 {
	const bytesPerRow = 50
	var total float64
	for _, file := range files {
		rows, known := file.rows()
		if !known {
			rows = file.Size / bytesPerRow
		}
		total += float64(rows)
	}
	return int64(min(max(total, 1), 1<<60))
}

// cached names a data file for the cache. The time tells it from one that had its name in an earlier table.
func cached(key string, add *addAction) objectstore.Object {
	return objectstore.Object{Key: key, Version: fmt.Sprint(add.Size, " ", add.ModificationTime)}
}

// storedName is a field's name in files, statistics and partition values.
func (s *Snapshot) storedName(f field) string {
	if s.mapping() == "" {
		return f.Name
	}
	return physicalName(f)
}

// selection gives the select list, and the entries of read_parquet's schema. That
// finds each column in each file, casts it, and makes it NULL where it is absent.
func (s *Snapshot) selection(files []*File) (selected, stored []string, err error) {
	entry := func(key, name, sqlType string) {
		stored = append(stored, fmt.Sprintf("%s: {name: '%s', type: %s, default_value: null}", key, name, duckfamily.Literal(sqlType)))
	}
	for i, f := range s.fields {
		// Under a name of ours, no column can hide DuckDB's file_index.
		alias := fmt.Sprint("c", i)
		value := "stored." + alias
		switch id, hasID := f.Metadata["delta.columnMapping.id"].(json.Number); {
		case f.Type.kind == "void":
			value = "null::integer"
		case slices.Contains(s.PartitionBy, f.Name):
			value = s.partitionList(f, files) + "[stored.file_index::bigint + 1]"
		case s.mapping() != "id":
			entry(duckfamily.Literal(s.storedName(f)), alias, f.Type.sqlNamed(s.storedName))
			value = s.renamed(value, f.Type, 0)
		case !hasID:
			return nil, nil, fmt.Errorf("the log is corrupt: the column %q has no id for column mapping", f.Name)
		default:
			entry(id.String(), alias, f.Type.sqlNamed(s.storedName))
			value = s.renamed(value, f.Type, 0)
		}
		if wasWidened(f) {
			// DuckDB would otherwise round a filter's constant to an old file's narrower type.
			value = "coalesce(" + value + ", " + value + ")"
		}
		selected = append(selected, value+" as "+duckfamily.Quote(f.Name))
	}
	if len(stored) == 0 {
		entry("'"+newUUID()+"'", "absent", "INTEGER")
	}
	return selected, stored, nil
}

func wasWidened(column field) bool {
	for part := range allParts([]field{column}) {
		if part.Metadata["delta.typeChanges"] != nil {
			return true
		}
	}
	return false
}

// renamed gives the members of the structs in a value their logical names.
func (s *Snapshot) renamed(value string, t dataType, depth int) string {
	if s.mapping() == "" || t.sqlNamed(physicalName) == t.sql() {
		return value
	}
	item := fmt.Sprint("item", depth)
	switch t.kind {
	case "array":
		return fmt.Sprintf("list_transform(%s, lambda %s: %s)", value, item, s.renamed(item, t.parts[0].Type, depth+1))
	case "map":
		return fmt.Sprintf("map_from_entries(list_transform(map_entries(%s), lambda %s: {'key': %s, 'value': %s}))", value, item,
			s.renamed(member(item, "key"), t.parts[0].Type, depth+1), s.renamed(member(item, "value"), t.parts[1].Type, depth+1))
	}
	return "case when " + value + " is not null then {" + joinEach(t.parts, func(part field) string {
		return duckfamily.Literal(part.Name) + ": " + s.renamed(member(value, physicalName(part)), part.Type, depth+1)
	}) + "} end"
}

func member(value, name string) string {
	return "struct_extract(" + value + ", " + duckfamily.Literal(name) + ")"
}

// nestedIDCheck fails the query where a struct's member would be misread. DuckDB
// finds only columns by id, and members by name, so the two must agree.
func (s *Snapshot) nestedIDCheck(paths string) string {
	if s.mapping() != "id" {
		return ""
	}
	var members []string
	for _, column := range s.fields {
		for part := range allParts(column.Type.parts) {
			if id, found := part.Metadata["delta.columnMapping.id"].(json.Number); found {
				members = append(members, "("+id.String()+", "+duckfamily.Literal(physicalName(part))+")")
			}
		}
	}
	if len(members) == 0 {
		return ""
	}
	refusal := s.table.fail(&UnsupportedError{Feature: "columnMapping by id, with nested fields stored under other names"})
	return "\nwhere (select case when count(*) = 0 then true else error(" + duckfamily.Literal(refusal.Error()) + ") end from parquet_schema(" + paths +
		") found join (values " + strings.Join(members, ", ") + ") wanted(id, name) on found.field_id = wanted.id and lower(found.name) <> lower(wanted.name))"
}

var globEscaper = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

// pathLiteral names one file to a function of DuckDB's that takes a pattern.
func pathLiteral(path string) string { return duckfamily.Literal(globEscaper.Replace(path)) }

// textList is a list of VARCHAR, which DuckDB parses far sooner as one literal than as many.
func textList(texts []*string) string {
	return "from_json(" + duckfamily.Literal(toJSON(texts)) + `, '["VARCHAR"]')`
}
