package sqladapter

import (
	"cmp"

	"tenon/sdk/adapterv1"
)

// RecordsTable holds a schema's records. It is made by the first that is written.
const RecordsTable = "tenon__records"

func (p *Plan) readRecords(schema *adapterv1.Relation) {
	var table *adapterv1.Relation
	p.LookUp(Sibling(schema, RecordsTable, "table"), func(found *adapterv1.Relation) { table = found })
	p.Then(func(p *Plan) {
		if table == nil {
			return
		}
		p.Query("select relation_name, content from "+p.Name(table)+" order by relation_name", func(rows []Row) {
			for _, row := range rows {
				p.Result.Records = append(p.Result.Records, &adapterv1.Record{Relation: Sibling(schema, row.Text(0), ""), Content: row.Text(1)})
			}
		})
	})
}

func (p *Plan) writeRecord(record *adapterv1.Record) {
	table := p.Name(Sibling(record.GetRelation(), RecordsTable, "table"))
	name := p.Text(p.Stored(record.GetRelation()).GetIdentifier())
	text := cmp.Or(p.TextType, "text")
	definition := table + " (relation_name " + text + ", content " + text + ")"
	if p.NoIfExists {
		var found *adapterv1.Relation
		p.LookUp(Sibling(record.GetRelation(), RecordsTable, "table"), func(r *adapterv1.Relation) { found = r })
		p.Then(func(p *Plan) {
			if found == nil {
				p.createIfMissing("create table " + definition)
			}
		})
	} else {
		p.createIfMissing("create table if not exists " + definition)
	}
	p.AtomicRows(func(p *Plan) {
		p.Add("delete from " + table + " where relation_name = " + name)
		if record.GetContent() != "" {
			p.Add("insert into " + table + " (relation_name, content) values (" + name + ", " + p.Text(record.GetContent()) + ")")
		}
	})
}
