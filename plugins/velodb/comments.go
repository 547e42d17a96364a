package velodb

import (
	"strings"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
)

func (w *work) comment(comment *adapterv1.Comment) {
	relation := comment.GetRelation()
	switch relation.GetKind() {
	case kindView:
		w.commentView(comment)
	case kindMaterializedView:
		// Its comments are a part of its definition.
	default:
		alter := "alter table " + w.Name(relation) + " "
		if comment.Text != nil {
			w.exec(alter + "modify comment " + w.commentText(comment.GetText()))
		}
		var stored []column
		if len(comment.GetColumns()) > 0 {
			stored = w.columns(relation)
		}
		for _, c := range comment.GetColumns() {
			if at := indexOf(stored, c.GetName()); at < 0 || stored[at].comment != c.GetComment() {
				w.exec(alter + "modify column " + w.Quote(c.GetName()) + " comment " + w.commentText(c.GetComment()))
				w.note(relation, kindTable)
			}
		}
	}
}

// commentText avoids escapes where it can, since some releases store them as they are written.
func (w *work) commentText(text string) string {
	if !strings.ContainsAny(text, `"\`) {
		return `"` + text + `"`
	}
	return w.Text(text)
}

func (w *work) commentView(comment *adapterv1.Comment) {
	v := w.definitionOf(comment.GetRelation())
	if comment.Text != nil {
		v.comment = comment.GetText()
	}
	if len(comment.GetColumns()) > 0 {
		v.columns = w.commentedColumns(w.columns(comment.GetRelation()), comment)
	}
	w.putView(comment.GetRelation(), v, true)
}

// commentedColumns writes the list that gives the columns of a view their comments. It must name them all.
func (w *work) commentedColumns(columns []column, docs *adapterv1.Comment) string {
	comments := map[string]string{}
	for _, c := range docs.GetColumns() {
		comments[strings.ToLower(c.GetName())] = c.GetComment()
	}
	return " (" + commas(sdk.Mapped(columns, func(c column) string {
		return w.Quote(c.name) + " comment " + w.Text(comments[strings.ToLower(c.name)])
	})) + ")"
}
