package hana

import (
	"crypto/rand"
	"fmt"
	"strings"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

const maxIndexColumns = 16

// index is an entry of `indexes`.
type index struct {
	Columns []string `key:"columns,required"`
	Type    string   `key:"type" oneof:"BTREE,CPBTREE,INVERTED VALUE,INVERTED HASH,INVERTED INDIVIDUAL"`
	Unique  bool     `key:"unique"`
}

func isColumnIndex(indexType string) bool { return strings.HasPrefix(indexType, "INVERTED") }

func (i index) check(c *config, found *sdk.Mistakes) {
	const key = "indexes"
	switch {
	case len(i.Columns) == 0 || len(i.Columns) > maxIndexColumns:
		found.Add(key, "an entry of indexes has %d columns, and must have from 1 to %d", len(i.Columns), maxIndexColumns)
	case isColumnIndex(i.Type) && c.isRowTable():
		found.Add(key, "indexes has the type %s, which needs a column table, but table_type is row", i.Type).Hint = "use BTREE or CPBTREE"
	case isColumnIndex(i.Type) && i.Type != "INVERTED VALUE" && (!i.Unique || len(i.Columns) < 2):
		found.Add(key, "an entry of indexes with the type %s must be unique and have two columns or more", i.Type).Hint = "INVERTED VALUE has no such rule"
	}
}

func alterIndexes(p *sqladapter.Plan, alter *adapterv1.AlterIndexes) {
	table := alter.GetRelation()
	c, _ := configOf(p)
	write := func(p *sqladapter.Plan, columns func(written []string) []string) {
		p.Atomic(func(p *sqladapter.Plan) {
			for _, index := range alter.GetDrop() {
				p.Add("drop index " + p.Name(sqladapter.Sibling(table, index.GetName(), "")))
			}
			for _, index := range alter.GetCreate() {
				p.Add(createIndex(p, c, table, index) + " (" + commas(columns(index.GetColumns())) + ")")
			}
		})
	}
	if p.Rendering() || len(alter.GetCreate()) == 0 {
		write(p, func(written []string) []string { return written })
		return
	}
	withColumns(p, table, func(p *sqladapter.Plan, stored []*adapterv1.Column) {
		var found sdk.Mistakes
		for _, index := range alter.GetCreate() {
			resolve(&found, "indexes", index.GetColumns(), stored)
		}
		p.Fail(found.Err())
		write(p, func(written []string) []string { return p.QuoteAll(resolve(&found, "indexes", written, stored)) })
	})
}

// createIndex writes all of the statement but its columns.
func createIndex(p *sqladapter.Plan, c *config, table *adapterv1.Relation, index *adapterv1.Index) string {
	sql, name := "create ", index.GetName()
	if index.GetUnique() {
		sql += "unique "
	}
	switch indexType := strings.ToUpper(index.GetType()); {
	case indexType == "":
	case isColumnIndex(indexType) || c.isRowTable():
		sql += indexType + " "
	case !p.Rendering():
		// The server would do the same, without a word.
		p.Notify(fmt.Sprintf("%s is a column table, so its index on %s gets the default type, and not %s.", p.Node.GetUniqueId(), commas(index.GetColumns()), indexType))
	}
	if name == "" {
		// Names are shared by the whole schema, where the table being replaced still holds its own.
		name = "INDEX_" + rand.Text()
	}
	return sql + "index " + p.Name(sqladapter.Sibling(table, name, "")) + " on " + p.Name(table)
}
