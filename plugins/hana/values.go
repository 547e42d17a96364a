package hana

import (
	"database/sql/driver"
	"fmt"
	"math/big"
	"strings"
	"time"

	hdb "github.com/SAP/go-hdb/driver"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
)

// floatingScale is the scale that the server reports for a DECIMAL that has none.
const floatingScale = 0x7fff

// typeName gives SQL's name for one of the wire's.
func typeName(wire string) string {
	switch wire {
	case "LONGDATE":
		return "TIMESTAMP"
	case "DAYDATE":
		return "DATE"
	case "SECONDTIME":
		return "TIME"
	case "FIXED8", "FIXED12", "FIXED16":
		return "DECIMAL"
	case "VARCHAR", "STRING", "NSTRING":
		return "NVARCHAR"
	case "BSTRING":
		return "VARBINARY"
	case "STPOINT", "STGEOMETRY":
		return "ST_" + wire[2:]
	}
	return wire
}

func vectorKind(dtype string) adapterv1.VectorKind {
	switch dtype {
	case "BOOLEAN":
		return adapterv1.VectorKind_VECTOR_KIND_BOOLEAN
	case "TINYINT", "SMALLINT", "INTEGER", "BIGINT":
		return adapterv1.VectorKind_VECTOR_KIND_INTEGER
	case "REAL", "DOUBLE":
		return adapterv1.VectorKind_VECTOR_KIND_REAL
	case "DECIMAL", "SMALLDECIMAL":
		return adapterv1.VectorKind_VECTOR_KIND_DECIMAL
	case "DATE":
		return adapterv1.VectorKind_VECTOR_KIND_DATE
	case "TIME":
		return adapterv1.VectorKind_VECTOR_KIND_TIME
	case "TIMESTAMP", "SECONDDATE":
		return adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP
	case "BINARY", "VARBINARY", "BLOB":
		return adapterv1.VectorKind_VECTOR_KIND_BYTES
	}
	return adapterv1.VectorKind_VECTOR_KIND_TEXT
}

// typedRows is a result that has columns.
type typedRows interface {
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypeLength
	driver.RowsColumnTypePrecisionScale
}

// resultColumns spells types as the catalog's query does.
func resultColumns(rows driver.Rows) (columns []*adapterv1.Column, kinds []adapterv1.VectorKind) {
	for i, name := range rows.Columns() {
		typed := rows.(typedRows)
		dtype := typeName(typed.ColumnTypeDatabaseTypeName(i))
		column := &adapterv1.Column{Name: name, Type: dtype, Dtype: dtype}
		if length, sized := typed.ColumnTypeLength(i); sized {
			column.Type, column.CharSize = fmt.Sprintf("%s(%d)", dtype, length), &length
		} else if precision, scale, ok := typed.ColumnTypePrecisionScale(i); ok && 0 <= scale && scale < floatingScale {
			column.Type, column.NumericPrecision, column.NumericScale = fmt.Sprintf("%s(%d,%d)", dtype, precision, scale), &precision, &scale
		}
		columns, kinds = append(columns, column), append(kinds, vectorKind(dtype))
	}
	return columns, kinds
}

func setCell(batch *sdk.RowsBuilder, at int, kind adapterv1.VectorKind, column *adapterv1.Column, cell driver.Value) error {
	switch cell := cell.(type) {
	case nil:
		batch.Null(at)
	case bool:
		batch.Boolean(at, cell)
	case int64:
		batch.Integer(at, cell)
	case float64:
		batch.Real(at, cell)
	case time.Time:
		batch.Time(at, cell)
	case string:
		batch.Text(at, cell)
	case []byte:
		batch.Bytes(at, cell)
	default:
		if kind == adapterv1.VectorKind_VECTOR_KIND_DECIMAL {
			var number big.Rat
			err := (*hdb.Decimal)(&number).Scan(cell)
			digits, _ := number.FloatPrec()
			batch.Text(at, number.FloatString(max(digits, int(column.GetNumericScale()))))
			return err
		}
		var data []byte
		err := hdb.ScanLobBytes(cell, &data)
		batch.Bytes(at, data)
		return err
	}
	return nil
}

// argumentsOf lays rows end to end, as the driver takes them.
func argumentsOf(load *adapterv1.LoadRows, parameters []hdb.ParameterType) ([]driver.NamedValue, error) {
	rows, width := int(load.GetRows().GetCount()), len(parameters)
	arguments := make([]driver.NamedValue, rows*width)
	for column, vector := range load.GetRows().GetVectors() {
		dtype := typeName(parameters[column].DatabaseTypeName())
		for row := range rows {
			value, ok := argument(vector, row, vectorKind(dtype))
			if !ok {
				return nil, sdk.Errorf(adapterv1.FailureKind_FAILURE_KIND_DATABASE, "the value %q of the column %s is not a %s",
					sdk.Data(vector, row), load.GetColumns()[column].GetName(), dtype).WithHint("write dates and times in ISO 8601, such as 2024-01-31 18:30:00")
			}
			arguments[row*width+column] = driver.NamedValue{Ordinal: row*width + column + 1, Value: value}
		}
	}
	return arguments, nil
}

// argument converts a cell for a parameter. The driver itself reads numbers from text, but not times.
func argument(vector *adapterv1.Vector, row int, parameter adapterv1.VectorKind) (value any, ok bool) {
	value = sdk.Cell(vector, row)
	text, isText := value.(string)
	switch {
	case value != nil && !isText && parameter == adapterv1.VectorKind_VECTOR_KIND_TEXT:
		return string(sdk.AppendCell(nil, vector, row)), true
	case isText && isTime(parameter):
		return parseTime(text)
	case isText && parameter != adapterv1.VectorKind_VECTOR_KIND_TEXT && parameter != adapterv1.VectorKind_VECTOR_KIND_BYTES:
		return strings.ToLower(strings.TrimSpace(text)), true
	}
	return value, true
}

func isTime(kind adapterv1.VectorKind) bool {
	return kind == adapterv1.VectorKind_VECTOR_KIND_DATE || kind == adapterv1.VectorKind_VECTOR_KIND_TIME || kind == adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP
}

// parseTime reads the forms that HANA itself converts, and gives a time with an offset in UTC.
func parseTime(text string) (time.Time, bool) {
	text = strings.ReplaceAll(strings.Replace(strings.TrimSpace(text), "T", " ", 1), "/", "-")
	for _, layout := range []string{time.DateOnly, time.DateTime, time.DateTime + "Z07:00", "2006-01-02 15:04", time.TimeOnly, "15:04", "20060102"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}
