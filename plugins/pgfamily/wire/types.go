package wire

import (
	"context"
	"fmt"
	"strings"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// typeID is a type with its modifier, such as a length.
type typeID struct {
	oid      uint32
	modifier int32
}

// builtIn describes one of the server's own types.
type builtIn struct {
	oid, arrayOID uint32
	name          string
	// family is dbt-postgres's name for the type in a query's result. Contracts
	// compare these, so that text, say, passes for varchar.
	family string
	kind   adapterv1.VectorKind
}

var builtIns = [...]builtIn{
	{25, 1009, "text", "TEXT", adapterv1.VectorKind_VECTOR_KIND_TEXT},
	{23, 1007, "integer", "INTEGER", adapterv1.VectorKind_VECTOR_KIND_INTEGER},
	{20, 1016, "bigint", "LONGINTEGER", adapterv1.VectorKind_VECTOR_KIND_INTEGER},
	{21, 1005, "smallint", "INTEGER", adapterv1.VectorKind_VECTOR_KIND_INTEGER},
	{16, 1000, "boolean", "BOOLEAN", adapterv1.VectorKind_VECTOR_KIND_BOOLEAN},
	{19, 1003, "name", "TEXT", adapterv1.VectorKind_VECTOR_KIND_TEXT},
	{18, 1002, `"char"`, "TEXT", adapterv1.VectorKind_VECTOR_KIND_TEXT},
	{1042, 1014, "character", "TEXT", adapterv1.VectorKind_VECTOR_KIND_TEXT},
	{1043, 1015, "character varying", "TEXT", adapterv1.VectorKind_VECTOR_KIND_TEXT},
	{1700, 1231, "numeric", "DECIMAL", adapterv1.VectorKind_VECTOR_KIND_DECIMAL},
	{700, 1021, "real", "FLOAT", adapterv1.VectorKind_VECTOR_KIND_REAL},
	{701, 1022, "double precision", "FLOAT", adapterv1.VectorKind_VECTOR_KIND_REAL},
	{1082, 1182, "date", "DATE", adapterv1.VectorKind_VECTOR_KIND_DATE},
	{1083, 1183, "time without time zone", "TIME", adapterv1.VectorKind_VECTOR_KIND_TIME},
	{1266, 1270, "time with time zone", "TIME", adapterv1.VectorKind_VECTOR_KIND_TEXT},
	{1114, 1115, "timestamp without time zone", "DATETIME", adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP},
	{1184, 1185, "timestamp with time zone", "DATETIMETZ", adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP_ZONED},
	{1186, 1187, "interval", "INTERVAL", adapterv1.VectorKind_VECTOR_KIND_DURATION},
	{17, 1001, "bytea", "BINARY", adapterv1.VectorKind_VECTOR_KIND_BYTES},
	{26, 1028, "oid", "ROWID", adapterv1.VectorKind_VECTOR_KIND_INTEGER},
	{114, 199, "json", "JSON", adapterv1.VectorKind_VECTOR_KIND_JSON},
	{3802, 3807, "jsonb", "JSONB", adapterv1.VectorKind_VECTOR_KIND_JSON},
}

// findBuiltIn gives the type, or the element type of an array, or nil.
func findBuiltIn(oid uint32) (found *builtIn, isArray bool) {
	for i := range builtIns {
		if t := &builtIns[i]; t.oid == oid || t.arrayOID == oid {
			return t, t.arrayOID == oid
		}
	}
	return nil, false
}

// describe makes a result's column. Its Type is empty if only the server can name it.
func (c *Conn) describe(name string, id typeID) *adapterv1.Column {
	column := &adapterv1.Column{Name: name, Type: c.typeNames[id]}
	t, isArray := findBuiltIn(id.oid)
	switch {
	case t == nil:
		column.Dtype = column.Type
	case isArray:
		column.Dtype = strings.Replace(t.family, "TEXT", "STRING", 1) + "ARRAY"
	default:
		column.Dtype = t.family
		// A modifier counts the four bytes of a value's header too.
		switch size := int64(id.modifier) - 4; {
		case id.modifier < 0 && t.name == "character":
			column.Type = "bpchar" // A bare "character" would mean one.
		case id.modifier < 0:
			column.Type = t.name
		case t.family == "TEXT":
			column.Type, column.CharSize = fmt.Sprintf("%s(%d)", t.name, size), &size
		case t.family == "DECIMAL":
			// The scale is a signed number of eleven bits.
			precision, scale := size>>16, (size&0x7ff^0x400)-0x400
			column.Type, column.NumericPrecision, column.NumericScale = fmt.Sprintf("numeric(%d,%d)", precision, scale), &precision, &scale
		}
	}
	return column
}

// nameTypes asks the server for the columns' types, once in a connection's life.
func (c *Conn) nameTypes(ctx context.Context, unnamed map[typeID][]*adapterv1.Column) error {
	var statements []*sqladapter.Statement
	for id, columns := range unnamed {
		statements = append(statements, &sqladapter.Statement{
			SQL: fmt.Sprintf("select pg_catalog.format_type(%d, %d)", id.oid, id.modifier),
			Emit: func(rows *adapterv1.Rows) error {
				c.typeNames[id] = string(sdk.Data(rows.Vectors[0], 0))
				for _, column := range columns {
					named := c.describe(column.Name, id)
					column.Type, column.Dtype = named.Type, named.Dtype
				}
				return nil
			},
		})
	}
	_, err := c.RunJoined(ctx, statements)
	return err
}
