package embedded

import (
	"fmt"
	"strings"

	duck "github.com/duckdb/duckdb-go/v2/mapping"

	pb "tenon/sdk/adapterv1"
)

// plainType gives the name of a type that has no parameters, and the kind of
// vector that its values travel in.
func plainType(id duck.Type) (string, pb.VectorKind) {
	switch id {
	case duck.TypeBoolean:
		return "BOOLEAN", pb.VectorKind_VECTOR_KIND_BOOLEAN
	case duck.TypeTinyInt:
		return "TINYINT", pb.VectorKind_VECTOR_KIND_INTEGER
	case duck.TypeSmallInt:
		return "SMALLINT", pb.VectorKind_VECTOR_KIND_INTEGER
	case duck.TypeInteger, duck.TypeSQLNull:
		return "INTEGER", pb.VectorKind_VECTOR_KIND_INTEGER
	case duck.TypeBigInt:
		return "BIGINT", pb.VectorKind_VECTOR_KIND_INTEGER
	case duck.TypeUTinyInt:
		return "UTINYINT", pb.VectorKind_VECTOR_KIND_INTEGER
	case duck.TypeUSmallInt:
		return "USMALLINT", pb.VectorKind_VECTOR_KIND_INTEGER
	case duck.TypeUInteger:
		return "UINTEGER", pb.VectorKind_VECTOR_KIND_INTEGER
	case duck.TypeUBigInt:
		return "UBIGINT", pb.VectorKind_VECTOR_KIND_DECIMAL
	case duck.TypeHugeInt:
		return "HUGEINT", pb.VectorKind_VECTOR_KIND_DECIMAL
	case duck.TypeUHugeInt:
		return "UHUGEINT", pb.VectorKind_VECTOR_KIND_DECIMAL
	case duck.TypeBigNum:
		return "BIGNUM", pb.VectorKind_VECTOR_KIND_DECIMAL
	case duck.TypeDecimal:
		return "DECIMAL", pb.VectorKind_VECTOR_KIND_DECIMAL
	case duck.TypeFloat:
		return "FLOAT", pb.VectorKind_VECTOR_KIND_REAL
	case duck.TypeDouble:
		return "DOUBLE", pb.VectorKind_VECTOR_KIND_REAL
	case duck.TypeDate:
		return "DATE", pb.VectorKind_VECTOR_KIND_DATE
	case duck.TypeTime:
		return "TIME", pb.VectorKind_VECTOR_KIND_TIME
	case duck.TypeTimeNS:
		return "TIME_NS", pb.VectorKind_VECTOR_KIND_TIME
	case duck.TypeTimeTZ:
		return "TIME WITH TIME ZONE", pb.VectorKind_VECTOR_KIND_TEXT
	case duck.TypeTimestamp:
		return "TIMESTAMP", pb.VectorKind_VECTOR_KIND_TIMESTAMP
	case duck.TypeTimestampS:
		return "TIMESTAMP_S", pb.VectorKind_VECTOR_KIND_TIMESTAMP
	case duck.TypeTimestampMS:
		return "TIMESTAMP_MS", pb.VectorKind_VECTOR_KIND_TIMESTAMP
	case duck.TypeTimestampNS:
		return "TIMESTAMP_NS", pb.VectorKind_VECTOR_KIND_TIMESTAMP
	case duck.TypeTimestampTZ:
		return "TIMESTAMP WITH TIME ZONE", pb.VectorKind_VECTOR_KIND_TIMESTAMP_ZONED
	case duck.TypeInterval:
		return "INTERVAL", pb.VectorKind_VECTOR_KIND_DURATION
	case duck.TypeVarchar:
		return "VARCHAR", pb.VectorKind_VECTOR_KIND_TEXT
	case duck.TypeUUID:
		return "UUID", pb.VectorKind_VECTOR_KIND_TEXT
	case duck.TypeBit:
		return "BIT", pb.VectorKind_VECTOR_KIND_TEXT
	case duck.TypeEnum:
		return "ENUM", pb.VectorKind_VECTOR_KIND_TEXT
	case duck.TypeBlob:
		return "BLOB", pb.VectorKind_VECTOR_KIND_BYTES
	case duck.TypeGeometry:
		return "GEOMETRY", pb.VectorKind_VECTOR_KIND_BYTES
	case duck.TypeList, duck.TypeArray, duck.TypeStruct, duck.TypeMap, duck.TypeUnion:
		return "", pb.VectorKind_VECTOR_KIND_JSON
	}
	return "VARIANT", pb.VectorKind_VECTOR_KIND_UNSPECIFIED
}

func kindOf(logical duck.LogicalType) pb.VectorKind {
	id := duck.GetTypeId(logical)
	if id == duck.TypeVarchar && duck.LogicalTypeGetAlias(logical) == "JSON" {
		return pb.VectorKind_VECTOR_KIND_JSON
	}
	_, kind := plainType(id)
	return kind
}

// eachPart visits the types that a nested type is made of.
func eachPart(logical duck.LogicalType, visit func(name string, part duck.LogicalType)) {
	lend := func(name string, part duck.LogicalType) {
		visit(name, part)
		duck.DestroyLogicalType(&part)
	}
	switch duck.GetTypeId(logical) {
	case duck.TypeList:
		lend("", duck.ListTypeChildType(logical))
	case duck.TypeArray:
		lend("", duck.ArrayTypeChildType(logical))
	case duck.TypeMap:
		lend("", duck.MapTypeKeyType(logical))
		lend("", duck.MapTypeValueType(logical))
	case duck.TypeStruct:
		for i := range duck.StructTypeChildCount(logical) {
			lend(duck.StructTypeChildName(logical, i), duck.StructTypeChildType(logical, i))
		}
	case duck.TypeUnion:
		for i := range duck.UnionTypeMemberCount(logical) {
			lend(duck.UnionTypeMemberName(logical, i), duck.UnionTypeMemberType(logical, i))
		}
	}
}

func isReadable(logical duck.LogicalType) bool {
	readable := kindOf(logical) != pb.VectorKind_VECTOR_KIND_UNSPECIFIED
	eachPart(logical, func(_ string, part duck.LogicalType) { readable = readable && isReadable(part) })
	return readable
}

// typeName writes a type as DDL takes it.
func typeName(logical duck.LogicalType) string {
	if alias := duck.LogicalTypeGetAlias(logical); alias != "" {
		return alias
	}
	var parts []string
	eachPart(logical, func(name string, part duck.LogicalType) {
		if name != "" {
			name = `"` + strings.ReplaceAll(name, `"`, `""`) + `" `
		}
		parts = append(parts, name+typeName(part))
	})
	id := duck.GetTypeId(logical)
	switch id {
	case duck.TypeDecimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", duck.DecimalWidth(logical), duck.DecimalScale(logical))
	case duck.TypeList:
		return parts[0] + "[]"
	case duck.TypeArray:
		return fmt.Sprintf("%s[%d]", parts[0], duck.ArrayTypeArraySize(logical))
	case duck.TypeMap:
		return "MAP(" + strings.Join(parts, ", ") + ")"
	case duck.TypeStruct:
		return "STRUCT(" + strings.Join(parts, ", ") + ")"
	case duck.TypeUnion:
		return "UNION(" + strings.Join(parts, ", ") + ")"
	case duck.TypeEnum:
		for _, label := range enumLabels(logical) {
			parts = append(parts, "'"+strings.ReplaceAll(label, "'", "''")+"'")
		}
		return "ENUM(" + strings.Join(parts, ", ") + ")"
	}
	name, _ := plainType(id)
	return name
}

func enumLabels(logical duck.LogicalType) []string {
	labels := make([]string, duck.EnumDictionarySize(logical))
	for i := range labels {
		labels[i] = duck.EnumDictionaryValue(logical, duck.IdxT(i))
	}
	return labels
}
