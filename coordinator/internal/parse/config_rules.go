package parse

import (
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// checkConfigRules finds what is wrong with a config beyond the types of its values.
func (l *loader) checkConfigRules(kind manifest.ResourceType, merged *yaml.Node) diag.List {
	var mistakes diag.List
	if kind == manifest.TypeTest {
		if severity := merged.Get("severity"); severity != nil && !slices.Contains([]string{"warn", "error"}, strings.ToLower(text(severity))) {
			mistakes = append(mistakes, parseError(severity.Pos, `severity must be either "warn" or "error", not %s`, py.Brief(severity.Scalar)).
				Suggest(text(severity), []string{"warn", "error"}))
		}
		if header := merged.Get("sql_header"); l.flags.RequireSQLHeaderInTestConfigs && !header.IsNull() {
			mistakes = append(mistakes, aText.check(header, "sql_header")...)
		}
		return mistakes
	}
	if configShape(kind).field("docs") == nil {
		return nil
	}
	if color := merged.Get("docs").Get("node_color"); !isEmpty(color) && !isColor(text(color)) {
		mistakes = append(mistakes, parseError(color.Pos, "docs.node_color cannot be %s", py.Brief(color.Scalar)).
			WithHint(`give an HTML color name, or a code in quotes such as "#4682b4"`).Suggest(text(color), strings.Fields(colorNames)))
	}
	enforced, onChange := merged.Get("contract").Get("enforced"), text(merged.Get("on_schema_change"))
	if isTrue(enforced) && text(merged.Get("materialized")) == "incremental" && onChange != "append_new_columns" && onChange != "fail" {
		mistakes = append(mistakes, parseError(enforced.Pos, "an incremental model with an enforced contract must say what happens when its columns change").
			WithHint(`set on_schema_change to "append_new_columns" or "fail"`))
	}
	if after := merged.Get("freshness").Get("build_after"); kind == manifest.TypeModel && after.Get("count").IsNull() != after.Get("period").IsNull() {
		mistakes = append(mistakes, parseError(after.Pos, "`freshness.build_after` must have both `count` and `period`, or neither"))
	}
	return mistakes
}

// settleStoreFailures makes a test's two keys agree; store_failures_as outranks store_failures.
func settleStoreFailures(config *py.Dict) {
	switch as := config.Value("store_failures_as"); {
	case as != nil:
		config.Set("store_failures", as != "ephemeral")
	case config.Value("store_failures") == true:
		config.Set("store_failures_as", "table")
	case config.Value("store_failures") == false:
		config.Set("store_failures_as", "ephemeral")
	}
}

func isColor(color string) bool {
	color = strings.ToLower(color)
	if digits, isCode := strings.CutPrefix(color, "#"); isCode {
		return (len(digits) == 3 || len(digits) == 6) && strings.Trim(digits, "0123456789abcdef") == ""
	}
	return slices.Contains(strings.Fields(colorNames), color)
}

// colorNames are the named colors of CSS.
const colorNames = `aliceblue antiquewhite aqua aquamarine azure beige bisque black blanchedalmond blue blueviolet
brown burlywood cadetblue chartreuse chocolate coral cornflowerblue cornsilk crimson cyan darkblue darkcyan
darkgoldenrod darkgray darkgreen darkgrey darkkhaki darkmagenta darkolivegreen darkorange darkorchid darkred
darksalmon darkseagreen darkslateblue darkslategray darkslategrey darkturquoise darkviolet deeppink deepskyblue
dimgray dimgrey dodgerblue firebrick floralwhite forestgreen fuchsia gainsboro ghostwhite gold goldenrod gray
green greenyellow grey honeydew hotpink indianred indigo ivory khaki lavender lavenderblush lawngreen
lemonchiffon lightblue lightcoral lightcyan lightgoldenrodyellow lightgray lightgreen lightgrey lightpink
lightsalmon lightseagreen lightskyblue lightslategray lightslategrey lightsteelblue lightyellow lime limegreen
linen magenta maroon mediumaquamarine mediumblue mediumorchid mediumpurple mediumseagreen mediumslateblue
mediumspringgreen mediumturquoise mediumvioletred midnightblue mintcream mistyrose moccasin navajowhite navy
oldlace olive olivedrab orange orangered orchid palegoldenrod palegreen paleturquoise palevioletred papayawhip
peachpuff peru pink plum powderblue purple rebeccapurple red rosybrown royalblue saddlebrown salmon sandybrown
seagreen seashell sienna silver skyblue slateblue slategray slategrey snow springgreen steelblue tan teal
thistle tomato turquoise violet wheat white whitesmoke yellow yellowgreen`
