package hologres

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

const enableDropColumn = "set hg_experimental_enable_drop_column = on"

func renderAlterColumns(p *sqladapter.Plan, alter *pb.AlterColumns) {
	if len(alter.GetDrop()) > 0 {
		p.Add(enableDropColumn)
	}
	alterInPlace(p, alter)
}

func alterInPlace(p *sqladapter.Plan, alter *pb.AlterColumns) {
	table := "alter table " + p.Name(alter.GetRelation())
	for _, c := range alter.GetAdd() {
		p.Add(table + " add column " + p.Quote(c.GetName()) + " " + storableType(c.GetType()))
	}
	for _, c := range alter.GetDrop() {
		p.Add(table + " drop column " + p.Quote(c.GetName()))
	}
	for _, c := range alter.GetRetype() {
		p.Add(table + " alter column " + p.Quote(c.GetName()) + " type " + storableType(c.GetType()))
	}
}

// alterColumns copies the table when the server cannot make the change, or will not while a view reads the column.
func (w *work) alterColumns(alter *pb.AlterColumns) error {
	if len(alter.GetDrop())+len(alter.GetRetype()) == 0 {
		return w.transaction(func(p *sqladapter.Plan) { alterInPlace(p, alter) })
	}
	old, err := w.readShape(alter.GetRelation())
	if err != nil {
		return err
	}
	s, err := altered(old, alter)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(alter.GetRetype(), func(c *pb.Column) bool {
		return !widens(old.column(c.GetName()).sqlType, c.GetType()) || slices.Contains(old.partitionKey, c.GetName())
	}) {
		if len(alter.GetDrop()) > 0 {
			err = w.exec(enableDropColumn)
		}
		if err == nil {
			err = w.transaction(func(p *sqladapter.Plan) { alterInPlace(p, alter) })
		}
		if !refused(err) {
			return err
		}
	}
	return w.remake(alter.GetRelation(), s, alter.GetExpendable(), func(copied *pb.Relation) error {
		return w.copyConverted(alter.GetRelation(), old, copied, s)
	})
}

// altered gives a table's shape after a change, which its keys must survive.
func altered(old *shape, alter *pb.AlterColumns) (*shape, error) {
	s := &shape{columns: slices.Clone(old.columns), primaryKey: old.primaryKey, partitionKey: old.partitionKey, properties: maps.Clone(old.properties)}
	for _, c := range slices.Concat(alter.GetDrop(), alter.GetRetype()) {
		if old.column(c.GetName()) == nil {
			return nil, sdk.Errorf(pb.FailureKind_FAILURE_KIND_DATABASE, "%s has no column %q", alter.GetRelation().GetIdentifier(), c.GetName())
		}
	}
	for _, c := range alter.GetRetype() {
		s.column(c.GetName()).sqlType = storableType(c.GetType())
	}
	for _, c := range alter.GetDrop() {
		s.columns = slices.DeleteFunc(s.columns, func(each column) bool { return each.name == c.GetName() })
		for _, key := range []string{bitmapColumns, dictionaryColumns} {
			kept := slices.DeleteFunc(splitList(s.properties[key]), func(item string) bool { name, _ := splitOption(item); return name == c.GetName() })
			delete(s.properties, key)
			s.properties.set(key, strings.Join(kept, ","))
		}
	}
	for _, c := range alter.GetAdd() {
		s.columns = append(s.columns, column{name: c.GetName(), sqlType: storableType(c.GetType())})
	}
	var m mistakes
	s.check(&m)
	for _, failure := range m {
		failure.Message = "the columns of " + alter.GetRelation().GetIdentifier() + " cannot change in this way: its " + failure.GetMessage()
		failure.Hint = "run the model with --full-refresh"
	}
	return s, m.err()
}

// widens reports whether the server changes a column between two types by itself.
func widens(from, to string) bool {
	size := func(sqlType string) (n int) {
		_, inside, _ := strings.Cut(sqlType, "(")
		_, _ = fmt.Sscanf(inside, "%d", &n) // Zero stands for no size.
		return n
	}
	spelled := strings.NewReplacer("character varying", "varchar", "character", "char")
	longer := size(from) > 0 && size(to) >= size(from)
	switch spelled.Replace(baseName(from) + " to " + baseName(to)) {
	case "varchar to text", "char to text", "json to text", "varchar [] to text[]", "varchar[] to text[]":
		return true
	case "varchar to varchar", "char to char", "char to varchar", "varchar [] to varchar []":
		return longer
	}
	return false
}

func (w *work) copyConverted(table *pb.Relation, old *shape, copied *pb.Relation, s *shape) error {
	var names, values []string
	for _, c := range s.columns {
		was := old.column(c.name)
		if was == nil {
			continue
		}
		value := w.Quote(c.name)
		// A cast to a bounded string cuts long values short, where assignment refuses them.
		if was.sqlType != c.sqlType && !strings.Contains(baseName(c.sqlType), "char") {
			value = "cast(" + value + " as " + c.sqlType + ") as " + value
		}
		names, values = append(names, c.name), append(values, value)
	}
	rows := "(select " + commas(values) + " from " + w.Name(table) + ") as converted"
	if len(s.partitionKey) == 0 {
		return w.exec(insertSQL(w.Plan, copied, names, rows))
	}
	partitions, err := w.partitionsOf(s, rows)
	if err != nil {
		return err
	}
	return w.Now(func(p *sqladapter.Plan) { insertPartitions(p, copied, s, names, rows, partitions) })
}
