package hana

import (
	"fmt"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// storage is the node config that belongs to this adapter.
type storage struct {
	TableType       string         `key:"table_type" oneof:"row,column,none"`
	Indexes         []index        `key:"indexes"`
	UniqueAsPrimary bool           `key:"unique_as_primary"`
	Partitions      []partitioning `key:"query_partitions"`
	Paging          *paging        `key:"nse_page_loadable"`
	Temporary       bool           `key:"temporary"`
}

// paging says what the Native Storage Extension keeps on disk.
type paging struct {
	Type  string   `key:"type,required" oneof:"table,column"`
	Names []string `key:"names"`
}

// config is storage, and the keys of dbt's own that it depends on.
type config struct {
	storage
	Materialized string   `key:"materialized"`
	UniqueKey    []string `key:"unique_key"`
}

// configOf fails the plan, naming every key at fault, if the server would refuse the node's config.
func configOf(p *sqladapter.Plan) (c *config, ok bool) {
	c = &config{}
	// A folder's config reaches its views and scripts too, where it means nothing.
	if kind := sdk.Lookup(p.Node.GetConfig(), "materialized").GetText(); kind == "view" || kind == "sqlscript" {
		return c, true
	}
	found := sdk.MistakesOf(sdk.DecodeConfig(p.Node, c))
	if len(found) == 0 {
		found = c.check()
	}
	p.Fail(found.Err())
	return c, len(found) == 0
}

// idleKeys are those that SAP's adapter accepts and does nothing with.
func idleKeys() []string { return []string{"partition_config", "tmp_relation_type", "unlogged"} }

// mentionIdleKeys names each of them once in a run.
func (t *target) mentionIdleKeys(p *sqladapter.Plan) {
	for _, key := range idleKeys() {
		if sdk.GoValue(sdk.Lookup(p.Node.GetConfig(), key)) == nil {
			continue
		}
		if _, told := t.mentioned.LoadOrStore(key, true); !told {
			p.Notify(fmt.Sprintf("%s sets %s, which does nothing, as in SAP's adapter.", p.Node.GetUniqueId(), key))
		}
	}
}

func (c *config) isRowTable() bool { return c.TableType == "row" }

// primaryKey gives the columns that unique_as_primary asks for. A snapshot's key repeats.
func (c *config) primaryKey() (columns []string) {
	if c.UniqueAsPrimary && c.Materialized != "snapshot" {
		for _, part := range c.UniqueKey {
			columns = append(columns, syntax().SplitList(part)...)
		}
	}
	return columns
}

func (c *config) pagedColumns() []string {
	if c.Paging == nil {
		return nil
	}
	return c.Paging.Names
}

func (c *config) check() (found sdk.Mistakes) {
	for _, index := range c.Indexes {
		index.check(c, &found)
	}
	if paging := c.Paging; paging != nil {
		const key = "nse_page_loadable"
		switch {
		case c.isRowTable():
			found.Add(key, "nse_page_loadable needs a column table, but table_type is row").Hint = "remove one of the two"
		case paging.Type == "column" && len(paging.Names) == 0:
			found.Add(key, "nse_page_loadable of type column needs `names`: one column, or a list")
		case paging.Type == "table" && len(paging.Names) > 0:
			found.Add(key, "nse_page_loadable of type table takes no `names`").Hint = "use the type column for some of the columns"
		}
	}
	if c.Temporary {
		found.Add("temporary", "temporary is not supported: the table would lose its rows when its model ends").Hint = "remove it, or make the model ephemeral"
	}
	c.checkPartitions(&found)
	return found
}

// namesColumns reports whether checkColumns has anything to check.
func (c *config) namesColumns() bool {
	return len(c.Indexes)+len(c.Partitions)+len(c.primaryKey())+len(c.pagedColumns()) > 0
}

// checkColumns makes sure that the columns which the config names are among the model's.
func (c *config) checkColumns(columns []*adapterv1.Column) error {
	var found sdk.Mistakes
	for _, index := range c.Indexes {
		resolve(&found, "indexes", index.Columns, columns)
	}
	resolve(&found, "unique_key", c.primaryKey(), columns)
	resolve(&found, "nse_page_loadable", c.pagedColumns(), columns)
	for _, by := range c.Partitions {
		if by.Name == "" {
			resolve(&found, partitionsKey, []string{by.Column}, columns)
		}
	}
	return found.Err()
}
