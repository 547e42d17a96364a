package relation

import "tenon/coordinator/internal/py"

// RelationClass returns Jinja's `api.Relation`.
func (r *Rules) RelationClass() py.Value { return relationClass{r} }

// ColumnClass returns Jinja's `api.Column`.
func (r *Rules) ColumnClass() py.Value { return columnClass{r} }

type relationClass struct{ rules *Rules }

func (c relationClass) TypeName() string { return "RelationProxy" }

func (c relationClass) AttrNames() []string {
	return []string{"create", "create_from", "add_ephemeral_prefix", "Table", "View", "CTE", "MaterializedView", "External"}
}

func (c relationClass) Attr(name string) (py.Value, bool) {
	var method function
	switch name {
	case "Table":
		return KindTable, true
	case "View":
		return KindView, true
	case "CTE":
		return KindCTE, true
	case "MaterializedView":
		return KindMaterializedView, true
	case "External":
		return KindExternal, true
	case "PointerTable":
		return KindPointerTable, true
	case "Function":
		return KindFunction, true
	case "create":
		method = c.create
	case "create_from":
		method = c.createFrom
	case "get_default_quote_policy":
		method = getter(name, c.rules.AdapterQuoting.value)
	case "get_default_include_policy":
		method = getter(name, c.rules.include.value)
	case "add_ephemeral_prefix":
		method = func(args py.Args) (py.Value, error) {
			var identifier py.Value
			err := args.Bind(name, "name", &identifier)
			return CTEName(py.Str(identifier)), err
		}
	case "scd_args":
		method = func(args py.Args) (py.Value, error) {
			var key, updatedAt py.Value
			err := args.Bind(name, "primary_key", &key, "updated_at", &updatedAt)
			if parts, composite := key.(*py.List); composite {
				all := parts.Copy()
				all.Append(updatedAt)
				return all, err
			}
			return py.NewList(key, updatedAt), err
		}
	default:
		return nil, false
	}
	return py.NewFunc(name, method), true
}

func (c relationClass) create(args py.Args) (py.Value, error) {
	var database, schema, identifier, kind py.Value
	var rest *py.Dict
	if err := args.Bind("create", "database?", &database, "schema?", &schema, "identifier?", &identifier, "type?", &kind, "**", &rest); err != nil {
		return nil, err
	}
	fields := rest.Copy()
	fields.Set("path", py.DictOf("database", database, "schema", schema, "identifier", identifier))
	fields.Set("type", kind)
	return c.rules.New("", "", "", "").incorporate(fields)
}

// createFrom names the relation of a node. The first argument, the project's quoting, is already in the rules.
func (c relationClass) createFrom(args py.Args) (py.Value, error) {
	var quoting, node py.Value
	var rest *py.Dict
	if err := args.Bind("create_from", "quoting", &quoting, "relation_config", &node, "**", &rest); err != nil {
		return nil, err
	}
	field := func(names ...string) py.Value {
		for _, name := range names {
			if value, ok := py.GetItem(node, name); ok {
				return value
			}
		}
		return nil
	}
	fields := rest.Copy()
	fields.Set("path", py.DictOf("database", field("database"), "schema", field("schema"), "identifier", field("identifier", "alias")))
	return c.rules.New("", "", "", "").incorporate(fields)
}

type columnClass struct{ rules *Rules }

func (c columnClass) TypeName() string { return "type" }

func (c columnClass) AttrNames() []string {
	return []string{"create", "from_description", "translate_type", "string_type", "numeric_type"}
}

// Call makes a column from dbt's five fields.
func (c columnClass) Call(args py.Args) (py.Value, error) {
	column := &Column{rules: c.rules}
	var name, dtype py.Value
	err := args.Bind("Column", "column", &name, "dtype", &dtype,
		"char_size?", &column.CharSize, "numeric_precision?", &column.Precision, "numeric_scale?", &column.Scale)
	column.Name, column.DType = py.Str(name), py.Str(dtype)
	return column, err
}

func (c columnClass) Attr(name string) (py.Value, bool) {
	var method function
	switch name {
	case "TYPE_LABELS":
		labels := py.DictOf("STRING", "TEXT")
		for label, dtype := range c.rules.labels {
			labels.Set(label, dtype)
		}
		return labels, true
	case "translate_type":
		method = func(args py.Args) (py.Value, error) {
			var label py.Value
			err := args.Bind(name, "dtype", &label)
			return c.rules.TranslateType(py.Str(label)), err
		}
	case "create":
		method = func(args py.Args) (py.Value, error) {
			var column, label py.Value
			err := args.Bind(name, "name", &column, "label_or_dtype", &label)
			return c.rules.NewColumn(py.Str(column), c.rules.TranslateType(py.Str(label))), err
		}
	case "from_description":
		method = func(args py.Args) (py.Value, error) {
			var column, dtype string
			if err := args.Bind(name, "name", &column, "raw_data_type", &dtype); err != nil {
				return nil, err
			}
			return c.rules.describedColumn(column, dtype)
		}
	case "string_type":
		method = func(args py.Args) (py.Value, error) {
			var size py.Value
			err := args.Bind(name, "size", &size)
			return c.rules.StringType(size), err
		}
	case "numeric_type":
		method = func(args py.Args) (py.Value, error) {
			var dtype, precision, scale py.Value
			err := args.Bind(name, "dtype", &dtype, "precision", &precision, "scale", &scale)
			return numericType(py.Str(dtype), precision, scale), err
		}
	default:
		return nil, false
	}
	return py.NewFunc(name, method), true
}
