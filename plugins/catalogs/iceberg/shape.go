package iceberg

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"tenon/sdk"
)

// columnsOf gives rows' columns as optional Iceberg fields.
func columnsOf(rows *arrow.Schema) ([]iceberg.NestedField, error) {
	var columns []iceberg.NestedField
	for _, field := range rows.Fields() {
		one, err := table.ArrowSchemaToIcebergWithFreshIDs(arrow.NewSchema([]arrow.Field{field}, nil), true)
		if err != nil {
			return nil, fmt.Errorf("an Iceberg table cannot hold the column %q of type %s: %w", field.Name, field.Type, err)
		}
		columns = append(columns, iceberg.NestedField{Name: field.Name, Type: one.Field(0).Type})
	}
	return columns, nil
}

// numbered gives a field, and all inside it, the ids after *last.
func numbered(field iceberg.NestedField, last *int) iceberg.NestedField {
	// The visitor fails only on a nil schema.
	fresh, _ := iceberg.AssignFreshSchemaIDs(iceberg.NewSchema(0, field), func() int {
		*last++
		return *last
	})
	return fresh.Field(0)
}

func sameType(a, b iceberg.NestedField) bool {
	return numbered(a, new(int)).Type.Equals(numbered(b, new(int)).Type)
}

// column finds a top-level column, whose name may hold dots.
func column(schema *iceberg.Schema, name string) (iceberg.NestedField, error) {
	fields := schema.Fields()
	if i := slices.IndexFunc(fields, func(f iceberg.NestedField) bool { return f.Name == name }); i >= 0 {
		return fields[i], nil
	}
	return iceberg.NestedField{}, sdk.ConfigErrorf("", "the table has no column %q", name)
}

// replacedSchema is the schema of an overwritten table. A column that keeps its
// name and type keeps its id and comment, so that older snapshots still show it.
func replacedSchema(base table.Metadata, columns []iceberg.NestedField) *iceberg.Schema {
	last := base.LastColumnID()
	fields := make([]iceberg.NestedField, len(columns))
	for i, field := range columns {
		old, err := column(base.CurrentSchema(), field.Name)
		if field.Doc = old.Doc; err == nil && sameType(old, field) {
			old.Required = false
			fields[i] = old
		} else {
			fields[i] = numbered(field, &last)
		}
	}
	return iceberg.NewSchema(0, fields...)
}

// evolvedSchema is a table's schema with some columns dropped, and with those that it lacks added.
func evolvedSchema(base table.Metadata, columns []iceberg.NestedField, drop []string) (*iceberg.Schema, error) {
	current, spec, last := base.CurrentSchema(), base.PartitionSpec(), base.LastColumnID()
	var fields []iceberg.NestedField
	for _, field := range current.Fields() {
		if !slices.Contains(drop, field.Name) {
			fields = append(fields, field)
		} else if len(spec.FieldsBySourceID(field.ID)) > 0 {
			return nil, sdk.ConfigErrorf("partition_by", "the column %q cannot be dropped, since the table is partitioned by it", field.Name).
				WithHint("rebuild the table with --full-refresh")
		}
	}
	for _, field := range columns {
		if _, err := column(current, field.Name); err != nil {
			fields = append(fields, numbered(field, &last))
		}
	}
	return iceberg.NewSchemaWithIdentifiers(0, current.IdentifierFieldIDs, fields...), nil
}

// identitySpec partitions by columns. One that an earlier spec had keeps its id.
func identitySpec(schema *iceberg.Schema, columns []string, earlier []iceberg.PartitionSpec) (iceberg.PartitionSpec, error) {
	last, ids := iceberg.PartitionDataIDStart-1, map[int]int{}
	for _, spec := range earlier {
		for _, field := range spec.Fields() {
			if last = max(last, field.FieldID); field.Transform.Equals(iceberg.IdentityTransform{}) {
				ids[field.SourceID()] = field.FieldID
			}
		}
	}
	var options []iceberg.PartitionOption
	for _, name := range columns {
		source, err := column(schema, name)
		if err != nil {
			return iceberg.PartitionSpec{}, sdk.ConfigErrorf("partition_by", "partition_by names %q, which is not one of the model's columns", name)
		}
		id, known := ids[source.ID]
		if !known {
			last++
			id = last
		}
		options = append(options, iceberg.AddPartitionFieldBySourceID(source.ID, avroName(name), iceberg.IdentityTransform{}, schema, &id))
	}
	return iceberg.NewPartitionSpecOpts(options...)
}

var oddInAvro = regexp.MustCompile(`^\d|\W`)

// avroName escapes a partition's name for manifests, as Iceberg's Java library does.
func avroName(name string) string {
	return oddInAvro.ReplaceAllStringFunc(name, func(odd string) string {
		if odd >= "0" && odd <= "9" {
			return "_" + odd
		}
		return fmt.Sprintf("_x%X", []rune(odd)[0])
	})
}

// lastAdded stands for the schema, spec or order that the same commit adds.
const lastAdded = -1

// reshaping gives the updates that take a table to a schema and a spec. One that
// the table once had is named by its id, since servers do not count it as added.
func reshaping(base table.Metadata, schema *iceberg.Schema, spec iceberg.PartitionSpec) []table.Update {
	var updates []table.Update
	schemas, specs := base.Schemas(), base.PartitionSpecs()
	switch earlier := slices.IndexFunc(schemas, schema.Equals); {
	case base.CurrentSchema().Equals(schema):
	case earlier >= 0:
		updates = append(updates, table.NewSetCurrentSchemaUpdate(schemas[earlier].ID))
	default:
		updates = append(updates, table.NewAddSchemaUpdate(schema), table.NewSetCurrentSchemaUpdate(lastAdded))
	}
	isWanted := func(other iceberg.PartitionSpec) bool { return other.CompatibleWith(&spec) }
	switch earlier := slices.IndexFunc(specs, isWanted); {
	case isWanted(base.PartitionSpec()):
	case earlier >= 0:
		updates = append(updates, table.NewSetDefaultSpecUpdate(specs[earlier].ID()))
	default:
		updates = append(updates, table.NewAddPartitionSpecUpdate(&spec, false), table.NewSetDefaultSpecUpdate(lastAdded))
	}
	return updates
}

// creation gives the updates that make a staged table from nothing.
func creation(staged table.Metadata) []table.Update {
	spec, order := staged.PartitionSpec(), staged.SortOrder()
	return []table.Update{
		table.NewAssignUUIDUpdate(staged.TableUUID()), table.NewUpgradeFormatVersionUpdate(staged.Version()),
		table.NewAddSchemaUpdate(staged.CurrentSchema()), table.NewSetCurrentSchemaUpdate(lastAdded),
		table.NewAddPartitionSpecUpdate(&spec, true), table.NewSetDefaultSpecUpdate(lastAdded),
		table.NewAddSortOrderUpdate(&order), table.NewSetDefaultSortOrderUpdate(lastAdded),
		table.NewSetLocationUpdate(staged.Location()), table.NewSetPropertiesUpdate(staged.Properties()),
	}
}
