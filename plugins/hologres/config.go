package hologres

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"tenon/plugins/pgfamily"
	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// The table properties, each of which is also a config key.
const (
	orientation       = "orientation"
	distributionKey   = "distribution_key"
	clusteringKey     = "clustering_key"
	eventTimeColumn   = "event_time_column"
	bitmapColumns     = "bitmap_columns"
	dictionaryColumns = "dictionary_encoding_columns"
	timeToLive        = "time_to_live_in_seconds"
	storageMode       = "storage_mode"
)

const (
	partitionKeyConfig = "logical_partition_key"
	// maxPartitionColumns is the server's limit.
	maxPartitionColumns = 2
)

// config is the node config that the adapter reads. A list may also be one text with commas.
type config struct {
	Materialized string `key:"materialized"`
	Strategy     string `key:"incremental_strategy"`

	Orientation       []string `key:"orientation"`
	DistributionKey   []string `key:"distribution_key"`
	ClusteringKey     []string `key:"clustering_key"`
	EventTimeColumn   []string `key:"event_time_column"`
	SegmentKey        []string `key:"segment_key"`
	BitmapColumns     []string `key:"bitmap_columns"`
	DictionaryColumns []string `key:"dictionary_encoding_columns"`

	LogicalPartitionKey     []string `key:"logical_partition_key"`
	IncrementalPartitionKey []string `key:"incremental_partition_key"`

	dynamicConfig

	// These are worked out from the above.
	properties   properties
	partitionKey []string
}

// properties is what goes in a WITH clause.
type properties map[string]string

// set leaves an empty value out.
func (p properties) set(key, value string) {
	if value != "" {
		p[key] = value
	}
}

func (p properties) keys() []string { return slices.Sorted(maps.Keys(p)) }

// list writes the properties in parentheses.
func (p properties) list() string {
	return "(" + commas(sdk.Mapped(p.keys(), func(key string) string { return key + " = " + pgfamily.Syntax().Quote(p[key]) })) + ")"
}

// clause gives "" for no properties.
func (p properties) clause() string {
	if len(p) == 0 {
		return ""
	}
	return "\nwith " + p.list()
}

// columnProperties lists the properties that name columns.
func columnProperties() []string {
	return []string{distributionKey, clusteringKey, eventTimeColumn, bitmapColumns, dictionaryColumns}
}

// splitList cuts text at the commas outside double quotes. Blank text has no items.
func splitList(text string) []string {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	var items []string
	start, quoted := 0, false
	for i, c := range text + "," {
		if quoted = quoted != (c == '"'); c == ',' && !quoted || i == len(text) {
			items, start = append(items, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return items
}

func listOf(values []string) []string { return splitList(strings.Join(values, ",")) }

// storedName gives the name that SQL, quoted or not, refers to.
func storedName(sql string) string { return (&sqladapter.Dialect{Naming: naming()}).StoredName(sql) }

// splitOption reads an item such as `"Region":off`.
func splitOption(item string) (column, option string) {
	if colon := strings.LastIndexByte(item, ':'); colon > strings.LastIndexByte(item, '"') {
		item, option = strings.TrimSpace(item[:colon]), strings.ToLower(strings.TrimSpace(item[colon+1:]))
	}
	return storedName(item), option
}

// columns gives the names in one property.
func (p properties) columns(key string) []string {
	return sdk.Mapped(splitList(p[key]), func(item string) string { name, _ := splitOption(item); return name })
}

// mistakes collects independent errors, each of which names its key.
type mistakes sdk.Mistakes

func (m *mistakes) add(key, format string, args ...any) mistake {
	failure := sdk.ConfigErrorf(key, "`"+key+"` "+format, args...).Failure
	*m = append(*m, failure)
	return mistake{failure}
}

// mistake is one that has been collected, and so needs no handling.
type mistake struct{ failure *pb.Failure }

func (m mistake) hint(text string) { m.failure.Hint = text }

func (m mistakes) err() error { return sdk.Mistakes(m).Err() }

// readConfig fails the plan for all that can be refused without knowing the node's columns.
func readConfig(p *sqladapter.Plan) *config {
	c, err := decodeConfig(p.Node)
	p.Fail(err)
	return c
}

func decodeConfig(node *pb.Node) (*config, error) {
	// A folder's config reaches its views too, which have no use for it.
	if sdk.Lookup(node.GetConfig(), "materialized").GetText() == kindView {
		return &config{}, nil
	}
	c := &config{properties: properties{}}
	if err := sdk.DecodeConfig(node, c); err != nil {
		return c, err
	}
	var m mistakes
	c.readProperties(&m)
	c.readPartitions(&m)
	if c.isDynamic() {
		c.readOptions(&m)
	}
	return c, m.err()
}

func (c *config) isDynamic() bool {
	return c.Materialized == dynamicTable || c.Materialized == materializedView
}

func (c *config) readProperties(m *mistakes) {
	layout := strings.ToLower(strings.Join(listOf(c.Orientation), ","))
	if !slices.Contains([]string{"", "column", "row", "row,column"}, layout) {
		m.add(orientation, "is %q, but must be column, row or row,column", layout)
	}
	c.properties.set(orientation, layout)
	read := func(property, key string, values []string, options ...string) {
		items := listOf(values)
		var seen []string
		for _, item := range items {
			switch name, option := splitOption(item); {
			case name == "":
				m.add(key, "holds an empty column name")
			case option != "" && !slices.Contains(options, option):
				m.add(key, "gives %s the option %q, but takes %s", name, option, cmp.Or(strings.Join(options, " or "), "none"))
			case slices.Contains(seen, name):
				m.add(key, "names %s twice", name)
			default:
				seen = append(seen, name)
			}
		}
		if len(items) > 0 && layout == "row" && property != distributionKey && property != clusteringKey {
			m.add(key, "needs column storage, but `orientation` is row").hint("remove it, or set orientation to row,column")
		}
		c.properties.set(property, strings.Join(items, ","))
	}
	read(distributionKey, distributionKey, c.DistributionKey)
	read(clusteringKey, clusteringKey, c.ClusteringKey, "asc")
	if c.EventTimeColumn != nil {
		read(eventTimeColumn, eventTimeColumn, c.EventTimeColumn)
	} else {
		read(eventTimeColumn, "segment_key", c.SegmentKey)
	}
	read(bitmapColumns, bitmapColumns, c.BitmapColumns, "on", "off")
	read(dictionaryColumns, dictionaryColumns, c.DictionaryColumns, "on", "off", "auto")
}

func (c *config) readPartitions(m *mistakes) {
	const incrementalKey = "incremental_partition_key"
	key, given, most := partitionKeyConfig, c.LogicalPartitionKey, maxPartitionColumns
	switch {
	case c.Materialized == "seed":
		return
	case c.isDynamic():
		if most = 1; given == nil {
			key, given = "partition_key", c.PartitionKey
		}
	case c.Materialized == partitionedTable && given == nil:
		m.add(key, "is missing, and a %s needs it", partitionedTable).hint("name one or two of the model's columns")
	case c.Materialized != partitionedTable && c.Materialized != kindTable && given != nil:
		m.add(key, "does not work with materialized='%s'", c.Materialized).hint("use " + partitionedTable + ", or table")
	}
	switch c.partitionKey = listOf(given); {
	case given == nil:
	case len(c.partitionKey) == 0 || slices.Contains(c.partitionKey, ""):
		m.add(key, "holds an empty column name")
	case len(c.partitionKey) > most:
		m.add(key, "names %d columns, and the most is %d", len(c.partitionKey), most)
	case len(slices.Compact(slices.Clone(c.partitionKey))) < len(c.partitionKey):
		m.add(key, "names %s twice", c.partitionKey[0])
	}
	if c.Materialized != partitionedTable {
		if c.IncrementalPartitionKey != nil {
			m.add(incrementalKey, "needs materialized='%s'", partitionedTable)
		}
		if c.Strategy == byPartition {
			m.add("incremental_strategy", "is %s, which needs materialized='%s'", byPartition, partitionedTable)
		}
		return
	}
	if incremental := listOf(c.IncrementalPartitionKey); c.IncrementalPartitionKey != nil && given != nil && !slices.Equal(incremental, c.partitionKey) {
		m.add(incrementalKey, "is (%s), but must equal `%s`, (%s), in order", commas(incremental), key, commas(c.partitionKey))
	}
	if c.Strategy != "" && c.Strategy != byPartition {
		m.add("incremental_strategy", "is %s, but a %s has only the strategy %s", c.Strategy, partitionedTable, byPartition)
	}
}

// namesColumns reports whether the config has to be held against the node's columns.
func (c *config) namesColumns() bool {
	return len(c.partitionKey) > 0 || slices.ContainsFunc(columnProperties(), func(key string) bool { return c.properties[key] != "" })
}
