package parse

import (
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
)

// literalReader reads Python literals from tokens that end in a tokenEnd.
type literalReader struct {
	tokens []token
}

func (r *literalReader) take(symbol string) bool {
	found := r.tokens[0].is(symbol)
	if found {
		r.tokens = r.tokens[1:]
	}
	return found
}

// list calls item until the closing bracket. It stops at the first token that is no part of a literal.
func (r *literalReader) list(closing string, item func() bool) bool {
	for !r.take(closing) {
		if !item() || !r.take(",") && !r.tokens[0].is(closing) {
			return false
		}
	}
	return true
}

// arguments reads a call's arguments, from after its opening bracket.
func (r *literalReader) arguments() (args py.Args, ok bool) {
	ok = r.list(")", func() bool {
		name := ""
		if r.tokens[0].kind == tokenName && r.tokens[1].is("=") {
			name, r.tokens = r.tokens[0].text, r.tokens[2:]
		}
		value, ok := r.value()
		if name == "" {
			args.Positional = append(args.Positional, value)
		} else {
			args.Keywords = append(args.Keywords, py.Keyword{Name: name, Value: value})
		}
		return ok
	})
	return args, ok
}

func (r *literalReader) value() (py.Value, bool) {
	switch first := r.tokens[0]; {
	case first.kind == tokenString:
		var joined strings.Builder
		for ; r.tokens[0].kind == tokenString; r.tokens = r.tokens[1:] {
			joined.WriteString(r.tokens[0].text)
		}
		return joined.String(), true
	case first.kind == tokenNumber:
		return r.number("")
	case r.take("-"):
		return r.number("-")
	case r.take("True"):
		return true, true
	case r.take("False"):
		return false, true
	case r.take("None"):
		return nil, true
	case r.take("["):
		items, _, ok := r.values("]")
		return py.NewList(items...), ok
	case r.take("("):
		items, comma, ok := r.values(")")
		if len(items) == 1 && !comma {
			return items[0], ok
		}
		return py.Tuple(items), ok
	case r.take("{"):
		return r.dict()
	}
	return nil, false
}

func (r *literalReader) number(sign string) (py.Value, bool) {
	if r.tokens[0].kind != tokenNumber {
		return nil, false
	}
	written := sign + r.tokens[0].text
	r.tokens = r.tokens[1:]
	if whole, err := py.ParseInt(written, 0); err == nil {
		return whole, true
	}
	number, err := py.ParseFloat(written)
	return number, err == nil
}

func (r *literalReader) values(closing string) (items []py.Value, comma, ok bool) {
	ok = r.list(closing, func() bool {
		item, ok := r.value()
		items, comma = append(items, item), comma || r.tokens[0].is(",")
		return ok
	})
	return items, comma, ok
}

func (r *literalReader) dict() (py.Value, bool) {
	dict := py.NewDict(0)
	return dict, r.list("}", func() bool {
		key, ok := r.value()
		if !ok || !r.take(":") {
			return false
		}
		value, ok := r.value()
		return ok && dict.SetItem(key, value) == nil
	})
}

// addStaticCall gives a node the ref or source that an expression such as
// ref('orders', v=2) names, and reports whether it is such an expression.
func addStaticCall(node *manifest.Node, expression string, pos diag.Pos) bool {
	function, args := staticCall(expression)
	return addCall(node, function, args, pos)
}

// staticCall reads an expression that is one call with literal arguments. For any other, function is "".
func staticCall(expression string) (function string, args py.Args) {
	tokens, err := tokenize(expression, diag.Pos{})
	if err != nil || len(tokens) < 4 || tokens[0].kind != tokenName || !tokens[1].is("(") {
		return "", args
	}
	reader := literalReader{tokens[2:]}
	if args, ok := reader.arguments(); ok && len(reader.tokens) == 1 {
		return tokens[0].text, args
	}
	return "", args
}

// addCall gives a node a call of ref or source, and reports whether the arguments fit.
func addCall(node *manifest.Node, function string, args py.Args, pos diag.Pos) bool {
	names, ok := py.AsStrings(py.Tuple(args.Positional))
	switch {
	case ok && function == "source" && len(names) == 2 && len(args.Keywords) == 0:
		node.Sources = append(node.Sources, manifest.SourceRef{Source: names[0], Table: names[1], Pos: pos})
	case ok && function == "ref" && (len(names) == 1 || len(names) == 2):
		ref := manifest.Ref{Name: names[len(names)-1], Package: strings.Join(names[:len(names)-1], ""), Pos: pos}
		for _, keyword := range args.Keywords {
			if _, isText := keyword.Value.(string); keyword.Name != "v" && keyword.Name != "version" || !isText && !py.IsNumber(keyword.Value) {
				return false
			}
			ref.Version = keyword.Value
		}
		node.Refs = append(node.Refs, ref)
	default:
		return false
	}
	return true
}
