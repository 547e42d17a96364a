// Package scope is what names mean in a project's Jinja: dbt's context.
//
// A Runtime serves one invocation. It indexes every Macro, finds them in dbt's
// order and holds what all nodes share, such as `graph`. Built-in macros reach it
// as a Library, each a Builtin written in Jinja or in Go.
//
// A Context serves one node, or one macro that runs by itself, on one goroutine.
// It answers names such as ref, config, this and adapter when they are first
// asked for, and builds no table of them. A parse context sees `execute` as
// false and keeps a Recorded of what the node asks for. A run context reaches
// the warehouse through an adapter.Session, and gives Go code the same macros,
// statements and stored results as Jinja has.
package scope
