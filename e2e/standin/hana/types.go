package hana

import (
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"tenon/e2e/standin/hana/wire"
)

const (
	maxTextLength = 5000
	maxPrecision  = 38
	// lobLength is the length of the PostgreSQL varchar that stands for NCLOB.
	lobLength = 10_000_000
	// modifierBase is what PostgreSQL adds to a type's length.
	modifierBase = 4
)

// dataType reads a type and gives PostgreSQL's. bareLength is that of text with none.
func (c *cursor) dataType(bareLength int) string {
	name := c.name()
	var sizes []string
	first := 0
	if c.sees("(") {
		sizes = c.list(func() string { return c.next().Text })
		first, _ = strconv.Atoi(sizes[0])
	}
	switch name {
	case "NVARCHAR", "VARCHAR", "NCHAR", "CHAR":
		if sizes == nil {
			first = bareLength
		}
		if first < 1 || first > maxTextLength {
			c.fail(wire.Errorf(267, "specified length too long for its datatype"))
		}
		return "varchar(" + strconv.Itoa(first) + ")"
	case "DECIMAL", "DEC", "NUMERIC":
		if sizes == nil {
			return "numeric"
		}
		if first < 1 || first > maxPrecision {
			c.fail(wire.Errorf(267, "specified length too long for its datatype"))
		}
		return "numeric(" + commas(sizes) + ")"
	case "NCLOB", "CLOB":
		return "varchar(" + strconv.Itoa(lobLength) + ")"
	case "VARBINARY", "BLOB":
		return "bytea"
	case "DOUBLE", "FLOAT":
		c.take("precision")
		return "float8"
	case "SECONDDATE":
		return "timestamp(0)"
	case "TIME":
		return "time(0)"
	case "TINYINT", "SMALLINT", "INT", "INTEGER", "BIGINT", "REAL", "BOOLEAN", "DATE", "TIMESTAMP":
		return name
	}
	c.fail(wire.Errorf(264, "invalid datatype: %s", name))
	return ""
}

// fieldOf agrees with sys.columns in catalog.sql.
func fieldOf(description pgconn.FieldDescription) wire.Field {
	field := wire.Field{Name: swapCase(description.Name)}
	size := int(description.TypeModifier) - modifierBase
	switch description.DataTypeOID {
	case pgtype.BoolOID:
		field.Type = wire.Boolean
	case pgtype.Int2OID:
		field.Type = wire.Smallint
	case pgtype.Int4OID:
		field.Type = wire.Integer
	case pgtype.Int8OID:
		field.Type = wire.Bigint
	case pgtype.Float4OID:
		field.Type = wire.Real
	case pgtype.Float8OID:
		field.Type = wire.Double
	case pgtype.DateOID:
		field.Type = wire.DayDate
	case pgtype.TimeOID:
		field.Type = wire.SecondTime
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		field.Type = wire.LongDate
	case pgtype.ByteaOID:
		field.Type, field.Length = wire.Varbinary, maxTextLength
	case pgtype.NumericOID:
		switch field.Length, field.Scale = size>>16, size&0xffff; {
		case size < 0:
			field.Type, field.Length, field.Scale = wire.Decimal, 34, 0x7fff
		case field.Length <= 18:
			field.Type = wire.Fixed8
		case field.Length <= 28:
			field.Type = wire.Fixed12
		default:
			field.Type = wire.Fixed16
		}
	default:
		switch field.Type, field.Length = wire.NVarchar, size; {
		case size == lobLength:
			field.Type, field.Length = wire.NClob, 0
		case size < 0:
			field.Length = maxTextLength
		}
	}
	return field
}

func fieldsOf(descriptions []pgconn.FieldDescription) []wire.Field {
	fields := make([]wire.Field, len(descriptions))
	for i, description := range descriptions {
		fields[i] = fieldOf(description)
	}
	return fields
}
