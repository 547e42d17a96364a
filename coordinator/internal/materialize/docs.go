package materialize

import (
	"slices"
	"strings"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/relation"
	pb "tenon/sdk/adapterv1"
)

// persistDocs stores a model's descriptions as comments, as far as `persist_docs` asks.
func (b *build) persistDocs(target *relation.Relation, model py.Value, forRelation, forColumns bool) {
	asked := b.node.Config.Sub("persist_docs")
	description, columns := textOf(attribute(model, "description")), attribute(model, "columns")
	if forRelation && py.Truth(asked.Value("relation")) && description != "" {
		b.comment(&pb.Comment{Relation: target.Proto(), Text: &description}, "alter_relation_comment", target, description)
	}
	if forColumns && py.Truth(asked.Value("columns")) && py.Truth(columns) {
		stored := namesOf(b.columns(target)[0])
		if present := b.call("validate_doc_columns", target, columns, py.ListOf(stored)); py.Truth(present) {
			b.comment(b.columnComments(target, present, stored), "alter_column_comment", target, present)
		}
	}
}

// askedDocs returns the descriptions that `persist_docs` asks for, with the columns named as the project names them.
func (b *build) askedDocs() *pb.Comment {
	asked, docs := b.node.Config.Sub("persist_docs"), &pb.Comment{}
	if py.Truth(asked.Value("relation")) {
		docs.Text = &b.node.Description
	}
	if py.Truth(asked.Value("columns")) {
		for _, column := range b.node.Columns {
			docs.Columns = append(docs.Columns, &pb.Column{Name: column.Name, Comment: column.Description})
		}
	}
	return docs
}

// comment sends an operation, or the SQL of the macro that it stands for if the project overrides that.
func (b *build) comment(operation *pb.Comment, macro string, args ...py.Value) {
	if b.shadowed(macro, "run_query") {
		if sql := py.Strip(textOf(b.call(macro, args...))); sql != "" {
			b.runQuery(sql)
		}
	} else if b.require(pb.Capability_CAPABILITY_COMMENTS, "persist_docs") {
		b.act("", operation)
	}
}

func (b *build) columnComments(target *relation.Relation, documented py.Value, stored []string) *pb.Comment {
	comment := &pb.Comment{Relation: target.Proto()}
	columns, _ := py.AsDict(documented)
	for name, column := range columns.All() {
		if found := b.documentedColumn(name, column, stored); found != "" {
			comment.Columns = append(comment.Columns, &pb.Column{Name: found, Comment: textOf(attribute(column, "description"))})
		}
	}
	return comment
}

// documentedColumn returns the stored name that a column in a YAML file means, or "".
func (b *build) documentedColumn(name string, column py.Value, stored []string) string {
	quoted := py.Truth(attribute(column, "quote"))
	if exact := b.target.StoredName(name, quoted); slices.Contains(stored, exact) {
		return exact
	}
	if i := slices.IndexFunc(stored, func(each string) bool { return strings.EqualFold(each, name) }); i >= 0 && !quoted {
		return stored[i]
	}
	return ""
}

func validateDocColumns(b *build, args []py.Value) py.Value {
	columns, _ := py.AsDict(args[1])
	present, stored := py.NewDict(columns.Len()), textsOf(args[2])
	var missing []string
	for name, column := range columns.All() {
		if b.documentedColumn(name, column, stored) == "" {
			missing = append(missing, name)
		} else {
			present.Set(name, column)
		}
	}
	if len(missing) > 0 {
		b.warnf("%s lacks columns that its YAML file describes, so these got no comment: %s", b.relation(args[0]).Render(), strings.Join(missing, ", "))
	}
	return present
}

func docMacros() []macro {
	return file("adapters/persist_docs.sql",
		dispatched(reads("alter_column_comment", "relation, column_dict", func(b *build, args []py.Value) py.Value {
			target := b.relation(args[0])
			return b.render(b.columnComments(target, args[1], namesOf(b.columns(target)[0])))
		})),
		dispatched(gives("alter_relation_comment", "relation, relation_comment", func(b *build, args []py.Value) py.Value {
			return b.render(&pb.Comment{Relation: b.relation(args[0]).Proto(), Text: new(py.Str(args[1]))})
		})),
		dispatched(acts("persist_docs", "relation, model, for_relation=true, for_columns=true", func(b *build, args []py.Value) {
			b.persistDocs(b.relation(args[0]), args[1], py.Truth(args[2]), py.Truth(args[3]))
		})),
		pure("validate_doc_columns", "relation, column_dict, existing_column_names", validateDocColumns),
	)
}
