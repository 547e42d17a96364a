package jinja

import (
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"tenon/coordinator/internal/py"
)

// isMarkup reports whether an expression's result is marked safe for HTML. Jinja
// keeps that mark in a subclass of str, which also escapes whatever is added to
// it, SQL's quotes included. Here the mark is read from the expression instead.
func isMarkup(e expr) bool {
	switch e := e.(type) {
	case *captureExpr:
		return e.scope.escape
	case *filterExpr:
		return e.kind == filterKind() && slices.Contains([]string{"safe", "e", "escape", "forceescape", "tojson"}, e.name)
	}
	return false
}

func escapeHTML(s string) string { return html.EscapeString(s) }

func stripTags(s string) string {
	for _, pair := range [][2]string{{"<!--", "-->"}, {"<", ">"}} {
		var kept strings.Builder
		for {
			before, inside, opened := strings.Cut(s, pair[0])
			_, after, closed := strings.Cut(inside, pair[1])
			if !opened || !closed {
				break
			}
			kept.WriteString(before)
			s = after
		}
		s = kept.String() + s
	}
	return html.UnescapeString(strings.Join(strings.FieldsFunc(s, py.IsSpace), " "))
}

func urlEncode(v py.Value) (string, error) {
	if is[string](v) || !py.IsIterable(v) {
		return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(py.Str(v))), nil
	}
	if d, ok := v.(*py.Dict); ok {
		v = py.NewList(itemPairs(d)...)
	}
	pairs, err := py.Items(v)
	fields := make([]string, len(pairs))
	for i, pair := range pairs {
		parts, _ := py.Items(pair)
		if len(parts) != 2 {
			return "", py.ValueError("urlencode needs pairs of name and value, and %s is not one", py.Brief(pair))
		}
		fields[i] = url.QueryEscape(py.Str(parts[0])) + "=" + url.QueryEscape(py.Str(parts[1]))
	}
	return strings.Join(fields, "&"), err
}

func filterXMLAttr(_ *frame, v py.Value, args py.Args) (py.Value, error) {
	leadingSpace := true
	if err := args.Bind("xmlattr", "autospace?", &leadingSpace); err != nil {
		return nil, err
	}
	d, ok := py.AsDict(v)
	if !ok {
		return nil, wrongType(v, "xmlattr needs a dict, not %s")
	}
	var out strings.Builder
	for name, value := range d.All() {
		if value == nil || py.IsUndefined(value) {
			continue
		}
		if strings.ContainsAny(name, " \t\n\r\f\v/>=") {
			return nil, py.ValueError("%s cannot be the name of an attribute", py.Brief(name))
		}
		fmt.Fprintf(&out, ` %s="%s"`, escapeHTML(name), escapeHTML(py.Str(value)))
	}
	return strings.TrimPrefix(out.String(), choose(leadingSpace, "", " ")), nil
}

type linkPatterns struct{ word, web, email *regexp.Regexp }

var links = sync.OnceValue(func() linkPatterns {
	const (
		label   = `[\pL\pN_%-]`
		named   = `(?:https?://|www\.)(?:` + label + `+\.)*(?:[a-z]{2,63}|xn--[\w%]{2,59})`
		bare    = `(?:` + label + `{2,63}\.)+(?:com|edu|gov|info|int|mil|net|org)`
		numeric = `https?://(?:\d{1,3}(?:\.\d{1,3}){3}|\[[\da-f]{0,4}:[\da-f]{0,4}:[\da-f:]*\])`
	)
	return linkPatterns{
		word:  regexp.MustCompile(`((?:\(|&lt;)*)(\S*?)((?:[).,]|&gt;)*)(\s+|$)`),
		web:   regexp.MustCompile(`(?i)^(?:` + named + `|` + bare + `|` + numeric + `)(?::\d{1,5})?(?:[/?#].*)?$`),
		email: regexp.MustCompile(`^.+@[\pL\pN_][\pL\pN_.-]*\.[\pL\pN_]+$`),
	}
})

type linker struct {
	shown      int
	attributes string
	schemes    []string
}

func filterURLize(_ *frame, v py.Value, args py.Args) (py.Value, error) {
	l := linker{shown: -1}
	var noFollow bool
	var target, rel string
	err := args.Bind("urlize", "trim_url_limit?", &l.shown, "nofollow?", &noFollow, "target?", &target, "rel?", &rel, "extra_schemes?", &l.schemes)
	if err != nil {
		return nil, err
	}
	relations := strings.Fields(rel + " noopener " + choose(noFollow, "nofollow", ""))
	slices.Sort(relations)
	l.attributes = ` rel="` + escapeHTML(strings.Join(slices.Compact(relations), " ")) + `"`
	if target != "" {
		l.attributes += ` target="` + escapeHTML(target) + `"`
	}
	var out strings.Builder
	for _, parts := range links().word.FindAllStringSubmatch(escapeHTML(py.Str(v)), -1) {
		word, after := parts[2], parts[3]
		// A closing bracket belongs to the address if the address opened it.
		for _, pair := range [][2]string{{"(", ")"}, {"&lt;", "&gt;"}} {
			for open := strings.Count(word, pair[0]) - strings.Count(word, pair[1]); open > 0 && strings.Contains(after, pair[1]); open-- {
				end := strings.Index(after, pair[1]) + len(pair[1])
				word, after = word+after[:end], after[end:]
			}
		}
		out.WriteString(parts[1] + l.link(word) + after + parts[4])
	}
	return out.String(), nil
}

func (l linker) link(word string) string {
	anchor := func(address, attributes, text string) string {
		return `<a href="` + address + `"` + attributes + ">" + text + "</a>"
	}
	address, mailto := strings.CutPrefix(word, "mailto:")
	switch {
	case links().web.MatchString(word):
		text := word
		if letters := []rune(word); l.shown >= 0 && len(letters) > l.shown {
			text = string(letters[:l.shown]) + "..."
		}
		hasScheme := strings.HasPrefix(word, "http://") || strings.HasPrefix(word, "https://")
		return anchor(choose(hasScheme, "", "https://")+word, l.attributes, text)
	case links().email.MatchString(address) && (mailto || word[0] != '@' && !strings.HasPrefix(word, "www.") && !strings.Contains(word, ":")):
		return anchor("mailto:"+address, "", address)
	case slices.ContainsFunc(l.schemes, func(scheme string) bool { return word != scheme && strings.HasPrefix(word, scheme) }):
		return anchor(word, l.attributes, word)
	}
	return word
}
