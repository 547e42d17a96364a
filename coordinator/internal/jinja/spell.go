package jinja

import (
	"fmt"
	"strings"

	"tenon/coordinator/internal/py"
)

// spell writes an expression as dbt's unrendered_config holds it, so that
// state:modified agrees with a manifest that dbt wrote: common forms as source
// text, and the others as Jinja's syntax tree.
func spell(e expr) string {
	switch e := e.(type) {
	case *constExpr:
		return py.Repr(e.value)
	case *nameExpr:
		return e.name
	case *callExpr:
		return spell(e.callee) + "(" + spellArguments(&e.arguments) + ")"
	case *listExpr:
		switch items := joinEach(e.items, ", ", spell); {
		case !e.tuple:
			return "[" + items + "]"
		case len(e.items) == 1:
			return "(" + items + ",)"
		default:
			return "(" + items + ")"
		}
	case *dictExpr:
		return "{" + joinPairs(e, "%s: %s", spell) + "}"
	case *attrExpr:
		return spell(e.owner) + "." + e.name
	case *itemExpr:
		return spell(e.owner) + "[" + spell(e.key) + "]"
	case *concatExpr:
		return joinEach(e.parts, " ~ ", spell)
	case *compareExpr:
		return spell(e.first) + joinEach(e.steps, "", func(c comparison) string { return " " + c.operator + " " + spell(c.operand) })
	case *notExpr:
		return "not " + spell(e.operand)
	case *signExpr:
		if e.op == py.Neg {
			return "-" + spell(e.operand)
		}
	case *logicExpr:
		return spell(e.left) + choose(e.stopOn, " or ", " and ") + spell(e.right)
	}
	return tree(e)
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func joinEach[T any](items []T, separator string, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, separator)
}

func joinPairs(e *dictExpr, format string, text func(expr) string) string {
	var pairs []string
	for i := 0; i < len(e.keysAndValues); i += 2 {
		pairs = append(pairs, fmt.Sprintf(format, text(e.keysAndValues[i]), text(e.keysAndValues[i+1])))
	}
	return strings.Join(pairs, ", ")
}

func spellArguments(a *arguments) string {
	var parts []string
	for _, arg := range a.positional {
		parts = append(parts, spell(arg))
	}
	for _, keyword := range a.keywords {
		parts = append(parts, keyword.name+"="+spell(keyword.value))
	}
	if a.star != nil {
		parts = append(parts, "*"+spell(a.star))
	}
	if a.starStar != nil {
		parts = append(parts, "**"+spell(a.starStar))
	}
	return strings.Join(parts, ", ")
}

// tree writes an expression as Python prints Jinja's nodes.
func tree(e expr) string {
	switch e := e.(type) {
	case *constExpr:
		return "Const(value=" + py.Repr(e.value) + ")"
	case *nameExpr:
		return fmt.Sprintf("Name(name='%s', ctx='load')", e.name)
	case *callExpr:
		return fmt.Sprintf("Call(node=%s, %s)", tree(e.callee), treeArguments(&e.arguments))
	case *filterExpr:
		return fmt.Sprintf("%s(node=%s, name='%s', %s)", choose(e.kind == testKind(), "Test", "Filter"), tree(e.operand), e.name, treeArguments(&e.arguments))
	case *listExpr:
		return fmt.Sprintf(choose(e.tuple, "Tuple(items=[%s], ctx='load')", "List(items=[%s])"), joinEach(e.items, ", ", tree))
	case *dictExpr:
		return "Dict(items=[" + joinPairs(e, "Pair(key=%s, value=%s)", tree) + "])"
	case *attrExpr:
		return fmt.Sprintf("Getattr(node=%s, attr='%s', ctx='load')", tree(e.owner), e.name)
	case *itemExpr:
		return fmt.Sprintf("Getitem(node=%s, arg=%s, ctx='load')", tree(e.owner), tree(e.key))
	case *sliceExpr:
		return fmt.Sprintf("Slice(start=%s, stop=%s, step=%s)", tree(e.bounds[0]), tree(e.bounds[1]), tree(e.bounds[2]))
	case *concatExpr:
		return "Concat(nodes=[" + joinEach(e.parts, ", ", tree) + "])"
	case *compareExpr:
		return fmt.Sprintf("Compare(expr=%s, ops=[%s])", tree(e.first), joinEach(e.steps, ", ", func(c comparison) string {
			return fmt.Sprintf("Operand(op='%s', expr=%s)", operatorName(c.operator), tree(c.operand))
		}))
	case *notExpr:
		return "Not(node=" + tree(e.operand) + ")"
	case *signExpr:
		return choose(e.op == py.Neg, "Neg", "Pos") + "(node=" + tree(e.operand) + ")"
	case *logicExpr:
		return fmt.Sprintf("%s(left=%s, right=%s)", choose(e.stopOn, "Or", "And"), tree(e.left), tree(e.right))
	case *binaryExpr:
		return fmt.Sprintf("%s(left=%s, right=%s)", operatorName(string(e.op)), tree(e.left), tree(e.right))
	case *conditionalExpr:
		return fmt.Sprintf("CondExpr(test=%s, expr1=%s, expr2=%s)", tree(e.test), tree(e.then), tree(e.otherwise))
	}
	return "None"
}

func treeArguments(a *arguments) string {
	keywords := joinEach(a.keywords, ", ", func(k keywordExpr) string {
		return fmt.Sprintf("Keyword(key='%s', value=%s)", k.name, tree(k.value))
	})
	return fmt.Sprintf("args=[%s], kwargs=[%s], dyn_args=%s, dyn_kwargs=%s", joinEach(a.positional, ", ", tree), keywords, tree(a.star), tree(a.starStar))
}

func operatorName(operator string) string {
	return map[string]string{
		"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "//": "FloorDiv", "%": "Mod", "**": "Pow",
		"==": "eq", "!=": "ne", "<": "lt", "<=": "lteq", ">": "gt", ">=": "gteq", "in": "in", "not in": "notin",
	}[operator]
}
