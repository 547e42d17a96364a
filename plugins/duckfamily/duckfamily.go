// Package duckfamily is what the adapters that compute in DuckDB share. It is no
// adapter itself.
//
// Package embedded drives the library. Here are DuckDB's syntax, the
// cross-database macros that suit every such adapter, and [Locks].
package duckfamily

import (
	"embed"
	"strings"

	"tenon/plugins/duckfamily/embedded"
	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/sqltext"
)

// Syntax gives DuckDB's quotes and comments.
func Syntax() sqltext.Syntax {
	return sqltext.Syntax{DollarQuotes: true, EscapeStrings: true, NestedComments: true}
}

// Quote writes a name in quotes.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Literal writes text as a string literal.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Enclosed puts a query in parentheses, on lines of its own since it may end in a comment.
func Enclosed(query string) string { return "(\n" + query + "\n)" }

// NullSafeEqual is a Dialect.NullSafeEqual.
func NullSafeEqual(a, b string) string { return a + " is not distinct from " + b }

// Load is a Dialect.Load, whose statement is for embedded.Conn.Insert.
func Load(table, columns string) string {
	return "insert into " + table + " (" + columns + ") select * from " + embedded.Appended
}

//go:embed macros
var macros embed.FS

// MacroFiles gives the shared macros under an adapter's dispatch prefix.
func MacroFiles(prefix string) []*pb.MacroFile {
	files := sdk.MacroFiles(macros)
	for _, file := range files {
		file.Source = strings.ReplaceAll(file.GetSource(), "FAMILY__", prefix+"__")
	}
	return files
}
