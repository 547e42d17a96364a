package adapter

import (
	"cmp"
	"slices"

	"tenon/sdk/adapterv1"
)

// Lookup returns what has a name, with its kind, or nil. The answer comes from
// the target's cache, and callers must not change it.
func (s *Session) Lookup(name *adapterv1.Relation) (*adapterv1.Relation, error) {
	if err := s.ensureListed(name); err != nil {
		return nil, err
	}
	return s.target.cache.get(name), nil
}

// Relations lists a schema's relations from the target's cache, by identifier.
func (s *Session) Relations(schema *adapterv1.Relation) ([]*adapterv1.Relation, error) {
	if err := s.ensureListed(schema); err != nil {
		return nil, err
	}
	return s.target.cache.list(schema), nil
}

// FillCache lists those of the schemas that are not cached yet, in one batch.
func (s *Session) FillCache(schemas []*adapterv1.Relation) error {
	for _, schema := range schemas {
		if !s.Listed(schema) {
			s.Queue(&adapterv1.ListRelations{Schema: SchemaOf(schema)})
		}
	}
	return s.Flush()
}

// Listed reports whether the cache holds a schema.
func (s *Session) Listed(schema *adapterv1.Relation) bool {
	_, listed := s.target.cache.state(schema)
	return listed
}

// NoteListed gives the cache a listing that was made some other way, in place of the one it has.
func (s *Session) NoteListed(schema *adapterv1.Relation, relations []*adapterv1.Relation) {
	if s.Listed(schema) {
		s.target.cache.forget(schema)
	}
	s.target.cache.fill(schema, relations)
}

// NoteCreated tells the cache of a relation that raw SQL made.
func (s *Session) NoteCreated(relation *adapterv1.Relation) {
	s.created(relation, relation.GetKind())
}

// NoteDropped tells the cache of a relation that raw SQL dropped.
func (s *Session) NoteDropped(relation *adapterv1.Relation) {
	if !relation.GetTemporary() {
		s.remember(s.target.cache.set(relation, nil))
	}
}

// NoteRenamed tells the cache of a relation that raw SQL renamed.
func (s *Session) NoteRenamed(from, to *adapterv1.Relation) {
	s.created(to, cmp.Or(s.target.cache.get(from).GetKind(), from.GetKind(), to.GetKind()))
	s.NoteDropped(from)
}

// NoteSchemaDropped tells the cache of a schema that raw SQL dropped.
func (s *Session) NoteSchemaDropped(schema *adapterv1.Relation) {
	s.target.cache.forget(schema)
}

// SchemaOf returns the schema that holds a relation.
func SchemaOf(relation *adapterv1.Relation) *adapterv1.Relation {
	return &adapterv1.Relation{Database: relation.GetDatabase(), Schema: relation.GetSchema(), Unquoted: relation.GetUnquoted()}
}

func (s *Session) ensureListed(name *adapterv1.Relation) error {
	schema, listed := s.target.cache.state(name)
	if listed {
		return nil
	}
	// What is queued may wait for a lock whose holder is waiting for this listing.
	if err := s.Flush(); err != nil {
		return err
	}
	schema.listing.Lock()
	defer schema.listing.Unlock()
	return s.FillCache([]*adapterv1.Relation{name})
}

func (s *Session) created(relation *adapterv1.Relation, kind string) {
	if !relation.GetTemporary() {
		s.remember(s.target.cache.put(relation, kind))
	}
}

func (s *Session) remember(c change) {
	if s.inTransaction {
		s.uncommitted = append(s.uncommitted, c)
	}
}

// endTransaction keeps or undoes what the open transaction did to the cache.
func (s *Session) endTransaction(committed bool) {
	if !committed {
		for _, c := range slices.Backward(s.uncommitted) {
			s.target.cache.set(c.name, c.before)
		}
	}
	s.uncommitted, s.inTransaction = nil, false
}

// track follows the effect of an operation that succeeded.
func (s *Session) track(operation *adapterv1.Operation, result *adapterv1.Result) {
	for _, relation := range result.GetDropped() {
		s.NoteDropped(relation)
	}
	switch op := operation.GetKind().(type) {
	case *adapterv1.Operation_Begin:
		s.inTransaction = true
	case *adapterv1.Operation_Commit:
		s.endTransaction(true)
	case *adapterv1.Operation_Rollback:
		s.endTransaction(false)
	case *adapterv1.Operation_ListRelations:
		s.target.cache.fill(op.ListRelations.GetSchema(), result.GetRelations())
	case *adapterv1.Operation_Lock:
		if found := result.GetRelations(); len(found) > 0 {
			s.target.cache.put(op.Lock.GetRelation(), found[0].GetKind())
		} else {
			s.target.cache.set(op.Lock.GetRelation(), nil)
		}
	case *adapterv1.Operation_Prepare:
		if op.Prepare.GetScratch().GetIdentifier() == op.Prepare.GetTarget().GetIdentifier() {
			s.NoteCreated(op.Prepare.GetTarget())
		}
	case *adapterv1.Operation_Publish:
		s.NoteCreated(op.Publish.GetTarget())
	case *adapterv1.Operation_Materialize:
		if op.Materialize.GetTarget().GetKind() != "" {
			s.NoteCreated(op.Materialize.GetTarget())
		}
	case *adapterv1.Operation_CreateFunction:
		s.created(op.CreateFunction.GetFunction(), "function")
	case *adapterv1.Operation_Drop:
		s.NoteDropped(op.Drop.GetRelation())
	case *adapterv1.Operation_Rename:
		s.NoteRenamed(op.Rename.GetFrom(), op.Rename.GetTo())
	case *adapterv1.Operation_DropSchema:
		s.NoteSchemaDropped(op.DropSchema.GetSchema())
	}
}
