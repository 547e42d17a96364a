package velodb

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"tenon/sdk"
)

// The incremental strategies.
const (
	strategyAppend     = "append"
	strategyMerge      = "merge"
	strategyOverwrite  = "insert_overwrite"
	strategyMicrobatch = "microbatch"
	// strategyDeleteInsert reaches the adapter only to be refused.
	strategyDeleteInsert = "delete+insert"
)

// The table properties that the adapter reads or sets.
const (
	mergeOnWrite          = "enable_unique_key_merge_on_write"
	keyless               = "enable_duplicate_without_keys_by_default"
	replicationNum        = "replication_num"
	replicationAllocation = "replication_allocation"
	dynamicStart          = "dynamic_partition.start"
	sequenceColumn        = "function_column.sequence_col"
	sequenceType          = "function_column.sequence_type"
)

// tableConfig is the node config that shapes a table.
type tableConfig struct {
	DuplicateKey        []string       `key:"duplicate_key"`
	PartitionBy         []string       `key:"partition_by"`
	PartitionType       string         `key:"partition_type" default:"RANGE" oneof:"RANGE,LIST"`
	PartitionByInit     []string       `key:"partition_by_init"`
	AutoPartition       bool           `key:"auto_partition"`
	DistributedBy       []string       `key:"distributed_by"`
	Buckets             string         `key:"buckets"`
	Properties          map[string]any `key:"properties"`
	ReplicationNum      *int           `key:"replication_num"`
	Engine              string         `key:"engine" oneof:"OLAP"`
	OverwritePartitions []string       `key:"overwrite_partitions"`
	OverwriteTable      bool           `key:"overwrite_table"`
	SnapshotValidate    bool           `key:"snapshot_validate" default:"true"`
}

// dbtConfig is what the adapter needs of dbt's own keys.
type dbtConfig struct {
	Materialized string         `key:"materialized"`
	Strategy     string         `key:"incremental_strategy"`
	UniqueKey    []string       `key:"unique_key"`
	Predicates   []string       `key:"incremental_predicates" alias:"predicates"`
	EventTime    string         `key:"event_time"`
	BatchSize    string         `key:"batch_size"`
	Contract     map[string]any `key:"contract"`
	OnChange     string         `key:"on_configuration_change"`
	// SequenceCol is only there to be refused.
	SequenceCol any `key:"sequence_col"`
}

// layout is a node's config, checked as far as it can be without its columns.
type layout struct {
	tableConfig
	dbt dbtConfig
	// unique tells which kind of key the key is. A table may have none.
	unique bool
	key    []string
	// partitionColumns holds the names in PartitionBy, which becomes SQL.
	partitionColumns []string
	properties       map[string]string
}

func needPositive(found *sdk.Mistakes, key string, n *int) {
	if n != nil && *n < 1 {
		found.Add(key, "`%s` must be 1 or more", key)
	}
}

func scalarText(value any) (text string, isScalar bool) {
	switch value := value.(type) {
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true
	case string, bool, int, int64:
		return fmt.Sprint(value), true
	}
	return "", false
}

// layout reads the node's config for a kind of relation.
func (w *work) layout(kind string) *layout {
	l := &layout{properties: map[string]string{}}
	if !w.check(sdk.DecodeConfig(w.Node, &l.tableConfig)) || !w.check(sdk.DecodeConfig(w.Node, &l.dbt)) {
		return l
	}
	var found sdk.Mistakes
	// As in dbt, an empty text means none.
	for _, list := range []*[]string{&l.dbt.UniqueKey, &l.DuplicateKey, &l.DistributedBy, &l.PartitionBy} {
		*list = slices.DeleteFunc(*list, func(item string) bool { return strings.TrimSpace(item) == "" })
	}
	for _, name := range slices.Sorted(maps.Keys(l.Properties)) {
		text, isScalar := scalarText(l.Properties[name])
		if l.properties[name] = text; !isScalar {
			found.Add("properties", "the entry %q of `properties` must be text, a number, true or false", name)
		}
	}
	needPositive(&found, "replication_num", l.ReplicationNum)
	if l.Buckets = strings.ToLower(strings.TrimSpace(l.Buckets)); l.Buckets != "" && l.Buckets != "auto" {
		if n, err := strconv.ParseUint(l.Buckets, 10, 31); err != nil || n == 0 {
			found.Add("buckets", "`buckets` must be a whole number above 0, or auto, but is %q", l.Buckets)
		}
	}
	l.DistributedBy = w.columnList(&found, "distributed_by", l.DistributedBy)
	if l.unique = l.checkStrategy(&found); l.unique {
		l.key = w.columnList(&found, "unique_key", l.dbt.UniqueKey)
	} else {
		l.key = w.columnList(&found, "duplicate_key", l.DuplicateKey)
	}
	w.readPartitions(&found, l)
	if kind == kindTable {
		l.checkPartitions(&found)
		l.checkKey(&found)
	}
	l.properties = w.target.replication(&l.tableConfig, l.properties)
	w.check(found.Err())
	return l
}

// columnList gives the stored names in a list whose items may be quoted, or be lists as text.
func (w *work) columnList(found *sdk.Mistakes, key string, items []string) (columns []string) {
	for _, item := range items {
		for _, part := range w.Syntax.SplitList(item) {
			name := w.StoredName(part)
			switch {
			case name == part && strings.ContainsAny(part, "(|+'"):
				found.Add(key, "`%s` must name columns, but holds %s", key, part).Hint = "select the expression as a column, and name that"
			case hasName(columns, name):
				found.Add(key, "`%s` names %s twice", key, name)
			default:
				columns = append(columns, name)
			}
		}
	}
	return columns
}

// checkStrategy reports whether the node is a unique-key table.
func (l *layout) checkStrategy(found *sdk.Mistakes) bool {
	if l.dbt.Materialized != "incremental" {
		return false
	}
	keyed, strategy := len(l.dbt.UniqueKey) > 0, l.dbt.Strategy
	overwrites := strategy == strategyOverwrite && !keyed
	switch chosen := len(l.OverwritePartitions) > 0; {
	case strategy == strategyDeleteInsert:
		found.Add("incremental_strategy", "Doris cannot make delete+insert atomic; use incremental_strategy='merge', which replaces the row with the same `unique_key`")
	case (chosen || l.OverwriteTable) && !overwrites:
		found.Add("overwrite_partitions", "`overwrite_partitions` and `overwrite_table` need the insert_overwrite strategy, and no `unique_key`")
	case overwrites && chosen == l.OverwriteTable:
		found.Add("incremental_strategy", "with no `unique_key`, insert_overwrite appends in dbt-doris but empties the table in dbt-for-apache-doris, so it needs one of `overwrite_partitions` and `overwrite_table`").
			Hint = "set incremental_strategy='append' to add rows, overwrite_partitions='*' to replace the partitions that get rows, or overwrite_table=true"
	case chosen && len(l.PartitionBy) == 0:
		found.Add("overwrite_partitions", "`overwrite_partitions` needs `partition_by`")
	case len(l.OverwritePartitions) > 1 && slices.Contains(l.OverwritePartitions, "*"):
		found.Add("overwrite_partitions", "`overwrite_partitions` is either '*' or a list of names")
	case strategy == strategyMicrobatch && keyed:
		found.Add("unique_key", "the microbatch strategy replaces whole partitions, and takes no `unique_key`")
	}
	unique := keyed && slices.Contains([]string{"", "default", strategyMerge, strategyOverwrite}, strategy)
	if len(l.dbt.Predicates) > 0 && (unique || overwrites) {
		found.Add("incremental_predicates", "`incremental_predicates` cannot narrow an upsert or an overwrite").Hint = "remove it, and filter in the model's query"
	}
	return unique
}

func (l *layout) dynamic() bool {
	_, timed := l.properties["dynamic_partition.time_unit"]
	return timed && !strings.EqualFold(l.properties["dynamic_partition.enable"], "false")
}

func (l *layout) microbatch() bool {
	return l.dbt.Materialized == "incremental" && l.dbt.Strategy == strategyMicrobatch
}

// readPartitions takes columns, or one date_trunc of a column, which asks for automatic ranges.
func (w *work) readPartitions(found *sdk.Mistakes, l *layout) {
	if len(l.PartitionBy) == 1 && slices.Equal(w.Syntax.Leading(l.PartitionBy[0], 2), []string{"date_trunc", "("}) {
		for token := range w.Syntax.Tokens(l.PartitionBy[0]) {
			if name := token.Text; len(l.partitionColumns) == 0 && !token.Is("date_trunc") && w.Syntax.IsName(name) && !strings.ContainsAny(name[:1], `'"`) {
				l.partitionColumns = []string{w.StoredName(name)}
			}
		}
		l.AutoPartition = true
	} else {
		l.partitionColumns = w.columnList(found, "partition_by", l.PartitionBy)
		l.PartitionBy = w.QuoteAll(l.partitionColumns)
	}
	if !l.microbatch() {
		return
	}
	event := w.StoredName(l.dbt.EventTime)
	if len(l.partitionColumns) > 1 || len(l.partitionColumns) == 1 && !hasName(l.partitionColumns, event) || l.PartitionType != "RANGE" {
		found.Add("partition_by", "a microbatch model is partitioned by RANGE of its `event_time`, %s, so `partition_by` can name nothing else", event)
	}
	if len(l.PartitionByInit) > 0 {
		found.Add("partition_by_init", "a microbatch model gets a partition for each batch, and takes no `partition_by_init`")
	}
	l.partitionColumns, l.PartitionBy = []string{event}, []string{w.Quote(event)}
	if l.AutoPartition = !l.dynamic(); l.AutoPartition {
		l.PartitionBy = []string{"date_trunc(" + w.Quote(event) + ", " + w.Text(l.dbt.BatchSize) + ")"}
	}
}

func (l *layout) checkPartitions(found *sdk.Mistakes) {
	byFunction := len(l.PartitionBy) > 0 && !strings.HasPrefix(l.PartitionBy[0], "`")
	switch {
	case len(l.PartitionBy) == 0 && (len(l.PartitionByInit) > 0 || l.AutoPartition || l.dynamic()):
		found.Add("partition_by", "`partition_by_init`, `auto_partition` and dynamic partitioning need `partition_by`")
	case len(l.PartitionBy) > 0 && len(l.PartitionByInit) == 0 && !l.AutoPartition && !l.dynamic():
		found.Add("partition_by_init", "`partition_by` without `partition_by_init` makes a table with no partitions, which can hold no rows").
			Hint = "list the partitions, or have them made: partition_by=\"date_trunc(column, 'day')\" for RANGE, auto_partition=true for LIST"
	case l.AutoPartition && byFunction != (l.PartitionType == "RANGE"):
		found.Add("partition_by", "automatic partitions are by RANGE of date_trunc(column, 'unit'), or by LIST of columns")
	}
	for _, clause := range l.PartitionByInit {
		if first := syntax().Leading(clause, 1); len(first) == 0 || first[0] != "partition" && first[0] != "from" {
			found.Add("partition_by_init", "an entry of `partition_by_init` must start with PARTITION or FROM, but one is %q", clause)
		} else if listed := syntax().Mentions(clause, "in"); listed != (l.PartitionType == "LIST") && (first[0] == "from" || syntax().Mentions(clause, "values")) {
			found.Add("partition_type", "`partition_type` is %s, which does not go with %q", l.PartitionType, clause)
		}
	}
}

func (l *layout) checkKey(found *sdk.Mistakes) {
	if _, set := l.properties[keyless]; set && len(l.key) > 0 {
		found.Add("properties", "`properties` sets %s, which Doris refuses beside a key", keyless)
	} else if !set && len(l.key) == 0 {
		// Otherwise Doris takes the first columns for the key, and fails if they cannot be one.
		l.properties[keyless] = "true"
	}
	if _, set := l.properties[sequenceType]; set || l.dbt.SequenceCol != nil {
		found.Add("properties", "neither `sequence_col` nor the property %s is supported", sequenceType).
			Hint = "name one of the model's columns in the property " + sequenceColumn
	}
	if !l.unique {
		for _, name := range []string{mergeOnWrite, sequenceColumn} {
			if _, set := l.properties[name]; set {
				found.Add("properties", "`properties` sets %s, which is only for an incremental model with a `unique_key`", name)
			}
		}
		return
	}
	l.properties[mergeOnWrite] = cmp.Or(l.properties[mergeOnWrite], "true")
	if len(l.DistributedBy) == 0 {
		l.DistributedBy = l.key
	}
	inKey := func(key string, columns []string) {
		for _, name := range columns {
			if !hasName(l.key, name) {
				found.Add(key, "`%s` names %s, which on a unique-key table must be a part of `unique_key`", key, name).
					Hint = "choose columns of the key; widening the key would change which rows are replaced"
			}
		}
	}
	inKey("distributed_by", l.DistributedBy)
	inKey("partition_by", l.partitionColumns)
}

// replication settles the number of replicas in properties: the config's, the properties' own, or the profile's.
func (t *target) replication(config *tableConfig, properties map[string]string) map[string]string {
	n := config.ReplicationNum
	if n == nil && properties[replicationNum]+properties[replicationAllocation] == "" {
		n = t.profile.ReplicationNum
	}
	if n != nil {
		properties[replicationNum] = strconv.Itoa(*n)
		delete(properties, replicationAllocation)
	}
	return properties
}

// plain gives the layout of a stage: no key and no partitions, but the same replicas.
func (l *layout) plain() *layout {
	properties := maps.Clone(l.properties)
	maps.DeleteFunc(properties, func(name, _ string) bool { return name != replicationNum && name != replicationAllocation })
	properties[keyless] = "true"
	return &layout{properties: properties}
}

func (l *layout) hasContract() bool { return l.dbt.Contract["enforced"] == true }

func propertiesClause(properties map[string]string) string {
	if len(properties) == 0 {
		return ""
	}
	return "\nproperties (" + commas(sdk.Mapped(slices.Sorted(maps.Keys(properties)), func(name string) string {
		return syntax().Quote(name) + " = " + syntax().Quote(properties[name])
	})) + ")"
}
