package py

// Undefined is what a missing name, attribute, item or macro argument evaluates
// to. It prints as nothing, is false and empty, and fails in any other use.
type Undefined struct {
	// Name is the name or attribute that was missing.
	Name string
	// Reason, if set, is the whole message of the failure.
	Reason string
	// Owner is what lacked Name, if Owned.
	Owner Value
	Owned bool
	// Lenient makes its attributes, items and calls undefined too, instead of failures.
	Lenient bool
}

// IsUndefined reports whether v is Undefined.
func IsUndefined(v Value) bool {
	_, ok := v.(Undefined)
	return ok
}

// TypeName implements Object.
func (Undefined) TypeName() string { return "Undefined" }

// Err returns the ErrUndefined that using u causes.
func (u Undefined) Err() error {
	switch {
	case u.Reason != "":
		return classified(ErrUndefined, "%s", []any{u.Reason})
	case !u.Owned:
		return &UndefinedName{Name: u.Name}
	case u.Owner == nil:
		return classified(ErrUndefined, "'None' has no attribute '%s'", []any{u.Name}).
			WithHint("if this is a query's result, read it inside {%% if execute %%}: no query runs while the project is parsed")
	}
	return classified(ErrUndefined, "'%s object' has no attribute '%s'", []any{TypeName(u.Owner), u.Name}).
		Suggest(u.Name, AttrNames(u.Owner))
}

// UndefinedName is the ErrUndefined of a bare name. Whoever knows the names in scope can suggest one.
type UndefinedName struct{ Name string }

func (e *UndefinedName) Error() string { return "'" + e.Name + "' is undefined" }

func (e *UndefinedName) Unwrap() error { return ErrUndefined }
