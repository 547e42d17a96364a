// Package materialize builds nodes in the warehouse.
//
// A Runner takes one Task from lock and compile to last hook and release, and
// reports an Outcome. Each materialization is a lifecycle: a Go function over a
// build, which queues operations on the node's session and sends them only when
// an answer is needed.
//
// Library offers the same lifecycles and their steps as macros under dbt's
// names. Each step lists the macros that it stands for. While none of them is
// overridden, the step is an operation; otherwise it goes through the macros,
// where an override returns SQL, acts or returns a value, as its built-in does.
package materialize
