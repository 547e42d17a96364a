// Package pylib holds the parts of Python's library that dbt gives to templates.
//
// Modules is Jinja's `modules`: datetime (Date, DateTime, Time, Delta), pytz
// (Zone), re and itertools. Decimal is the exact number that query results hold.
// All values are immutable, but for itertools' iterators.
package pylib

import (
	"tenon/coordinator/internal/py"
)

// Modules returns a new `modules`. Make one for each invocation: templates can
// change its dicts, and it caches compiled regular expressions.
func Modules() *py.Dict {
	return py.DictOf("pytz", pytzModule(), "datetime", datetimeModule(), "re", reModule(), "itertools", itertoolsModule())
}

func datetimeModule() *py.Dict {
	return py.DictOf(
		"date", &class{"datetime.date", newDate, dateClassAttr},
		"datetime", &class{"datetime.datetime", newDateTime, dateTimeClassAttr},
		"time", &class{"datetime.time", newTime, timeClassAttr},
		"timedelta", &class{"datetime.timedelta", newDelta, deltaClassAttr},
		"tzinfo", &class{"datetime.tzinfo", newAbstractZone, func(string) (py.Value, bool) { return nil, false }},
		"timezone", &class{"datetime.timezone", newTimezone, func(name string) (py.Value, bool) { return FixedZone(0), name == "utc" }},
	)
}

// class is a Python type: a constructor with attributes.
type class struct {
	name      string
	construct func(py.Args) (py.Value, error)
	attr      func(name string) (py.Value, bool)
}

func (c *class) TypeName() string                    { return "type" }
func (c *class) Repr() string                        { return "<class '" + c.name + "'>" }
func (c *class) Call(args py.Args) (py.Value, error) { return c.construct(args) }
func (c *class) Attr(name string) (py.Value, bool)   { return c.attr(name) }

// method returns fn as an attribute.
func method(name string, fn func(py.Args) (py.Value, error)) (py.Value, bool) {
	return py.NewFunc(name, fn), true
}

// getter returns a method that takes no arguments and cannot fail.
func getter[T any](name string, fn func() T) (py.Value, bool) {
	return method(name, func(args py.Args) (py.Value, error) { return py.From(fn()), args.Bind(name) })
}

// unary returns a method of one argument.
func unary[T any](name, param string, fn func(T) (py.Value, error)) (py.Value, bool) {
	return method(name, func(args py.Args) (py.Value, error) {
		var argument T
		if err := args.Bind(name, param, &argument); err != nil {
			return nil, err
		}
		return fn(argument)
	})
}
