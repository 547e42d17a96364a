package pylib

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/dlclark/regexp2/v2/syntax"

	"tenon/coordinator/internal/py"
)

// MaxRegexTime bounds one call of a regular expression.
const MaxRegexTime = 5 * time.Second

// anchoring is where a match may begin and end.
type anchoring int

const (
	anywhere anchoring = iota
	atStart
	wholly
	// onward is anywhere, except for an empty match where the search begins.
	onward
)

// pattern is re.Pattern.
type pattern struct {
	source string
	flags  int
	groups int
	// names gives each named group's number, in order.
	names *py.Dict
	// programs holds one program for each anchoring, compiled on first use.
	programs  [4]func() (*regexp2.Regexp, error)
	timeLimit time.Duration
}

func compilePattern(source string, flags int) (*pattern, error) {
	p := &pattern{source: source, flags: flags, names: py.NewDict(0), timeLimit: MaxRegexTime}
	translated, err := p.translate()
	if err != nil {
		return nil, p.invalid(err.Error())
	}
	for i, frame := range [4]string{`%s`, `\G(?:%s)`, `\G(?:%s)\z`, `(?:%s)(?!\G)`} {
		p.programs[i] = sync.OnceValues(func() (*regexp2.Regexp, error) {
			program, err := regexp2.Compile(fmt.Sprintf(frame, translated))
			if fault, ok := errors.AsType[*syntax.Error](err); ok {
				return nil, p.invalid(fmt.Sprintf(fault.Code.String(), fault.Args...))
			} else if err != nil {
				return nil, p.invalid(err.Error())
			}
			program.MatchTimeout = p.timeLimit
			return program, nil
		})
	}
	_, err = p.programs[anywhere]()
	return p, err
}

func (p *pattern) invalid(problem string) error {
	return py.ValueError("the regular expression %s is not valid: %s", py.Brief(p.source), problem)
}

func (p *pattern) tooCostly() error {
	return py.LimitError("the regular expression %s passed its limit of %s, or of memory", py.Brief(p.source), p.timeLimit).
		WithHint("a repeat inside a repeat, such as (a+)+, can take forever; rewrite it")
}

// find returns nil if there is no match.
func (p *pattern) find(how anchoring, subject string, text []rune, start int) (*match, error) {
	program, err := p.programs[how]()
	if err != nil || start > len(text) {
		return nil, err
	}
	found, err := program.FindRunesMatchStartingAt(text, start)
	if err != nil {
		return nil, p.tooCostly()
	} else if found == nil {
		return nil, nil
	}
	m := &match{pattern: p, subject: subject, text: text, start: start, spans: make([][2]int, p.groups+1)}
	for number := range m.spans {
		m.spans[number] = [2]int{-1, -1}
		if group := found.GroupByNumber(number); group != nil && len(group.Captures) > 0 {
			m.spans[number] = [2]int{group.RuneIndex, group.RuneIndex + group.RuneLength}
		}
	}
	return m, nil
}

// findAll returns up to limit matches, or all if limit is 0.
func (p *pattern) findAll(subject string, text []rune, start, limit int) ([]*match, error) {
	var matches []*match
	deadline := time.Now().Add(p.timeLimit)
	for how := anywhere; limit == 0 || len(matches) < limit; {
		m, err := p.find(how, subject, text, start)
		if m == nil {
			return matches, err
		} else if time.Now().After(deadline) {
			return nil, p.tooCostly()
		}
		matches = append(matches, m)
		if start, how = m.spans[0][1], anywhere; start == m.spans[0][0] {
			how = onward
		}
	}
	return matches, nil
}

// groupNumber takes a group's number or name.
func (p *pattern) groupNumber(group py.Value) (int, error) {
	given := group
	if name, isName := group.(string); isName {
		group = p.names.Value(name)
	}
	if number, ok := py.AsInt(group); ok && number >= 0 && number <= int64(p.groups) {
		return int(number), nil
	}
	return 0, py.LookupError("the regular expression %s has no group %s", py.Brief(p.source), py.Brief(given))
}

func (p *pattern) TypeName() string { return "re.Pattern" }

func (p *pattern) Repr() string {
	var names []string
	for _, flag := range flagNames() {
		if p.flags&flag.value != 0 && flag.value != flagUnicode {
			names = append(names, "re."+flag.long)
		}
	}
	return "re.compile(" + strings.TrimSuffix(py.Repr(p.source)+", "+strings.Join(names, "|"), ", ") + ")"
}

func (p *pattern) Attr(name string) (py.Value, bool) {
	switch name {
	case "pattern":
		return p.source, true
	case "flags":
		if p.flags&flagASCII != 0 {
			return int64(p.flags), true
		}
		return int64(p.flags | flagUnicode), true
	case "groups":
		return int64(p.groups), true
	case "groupindex":
		return p.names.Copy(), true
	case "match", "fullmatch", "search", "findall", "finditer", "split", "sub", "subn":
		return method(name, func(args py.Args) (py.Value, error) {
			call, end := patternCall{name: name}, math.MaxInt
			params := call.params()
			if len(params) == 2 {
				params = append(params, "pos?", &call.start, "endpos?", &end)
			}
			if err := args.Bind(name, params...); err != nil {
				return nil, err
			}
			text := []rune(call.text)
			call.start = min(max(call.start, 0), len(text))
			return call.run(p, text[:min(max(end, 0), len(text))], args)
		})
	}
	return nil, false
}
