package jinja

import "tenon/coordinator/internal/py"

// Resolver gives the names that a template does not define itself. It is asked
// when a name is first read in a render or macro call. Jinja's own globals
// (range, dict, namespace, ...) come after it. A nil Resolver knows no names.
type Resolver interface {
	Resolve(name string) (py.Value, bool)
}

// NameLister is a Resolver that lists its names, from which a misspelt one gets its suggestion.
type NameLister interface{ Names() []string }

// ResolverFunc is a function as a Resolver.
type ResolverFunc func(name string) (py.Value, bool)

// Resolve implements Resolver.
func (f ResolverFunc) Resolve(name string) (py.Value, bool) { return f(name) }

// Vars returns a Resolver that looks in vars and then in outer, which may be nil.
func Vars(vars *py.Dict, outer Resolver) Resolver { return &layer{vars, outer} }

type layer struct {
	vars  *py.Dict
	outer Resolver
}

func (l *layer) Resolve(name string) (py.Value, bool) {
	if v, ok := l.vars.Get(name); ok || l.outer == nil {
		return v, ok
	}
	return l.outer.Resolve(name)
}

func (l *layer) Names() []string { return append(l.vars.Names(), namesOf(l.outer)...) }

func namesOf(r Resolver) []string {
	if lister, ok := r.(NameLister); ok {
		return lister.Names()
	}
	return nil
}
