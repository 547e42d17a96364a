package pylib

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxGroupDepth bounds how deep a pattern's groups nest.
const maxGroupDepth = 200

// translator rewrites Python's syntax as .NET's, which regexp2 reads. Named groups
// become plain ones, because .NET would number them after the others.
type translator struct {
	pattern *pattern
	rest    string
	out     []byte
	flags   int
	// atom is where in out the thing that a repeat would apply to begins, or -1.
	atom int
	open []openGroup
}

// openGroup is where a group begins in the output, and the flags that hold outside it.
type openGroup struct{ start, flags int }

// translate also counts and names the pattern's groups, and adds its inline flags.
func (p *pattern) translate() (string, error) {
	t := translator{pattern: p, rest: p.source, flags: p.flags, atom: -1}
	for t.rest != "" {
		if err := t.step(); err != nil {
			return "", err
		}
	}
	if len(t.open) > 0 {
		return "", errors.New("a ( is never closed")
	}
	return flagGroup(p.flags) + string(t.out) + ")", nil
}

// flagGroup opens a group in which exactly the given flags hold.
func flagGroup(flags int) string {
	on, off := "", "-x"
	for i, flag := range []int{flagIgnoreCase, flagMultiline, flagDotAll} {
		if flags&flag != 0 {
			on += "ims"[i : i+1]
		} else {
			off += "ims"[i : i+1]
		}
	}
	return "(?" + on + off + ":"
}

func (t *translator) take(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

func (t *translator) emit(text string) { t.out = append(t.out, text...) }

func (t *translator) emitAtom(text string) {
	t.atom = len(t.out)
	t.emit(text)
}

// literal spells a character so that it is itself both inside and outside a class.
func literal(r rune) string {
	if r < utf8.RuneSelf && !unicode.IsLetter(r) {
		return fmt.Sprintf(`\x%02X`, r)
	}
	return string(r)
}

func (t *translator) step() error {
	switch r := t.next(); {
	case t.flags&flagVerbose != 0 && strings.ContainsRune(" \t\n\r\v\f", r):
	case t.flags&flagVerbose != 0 && r == '#':
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	case r == '\\':
		text, err := t.escape(false)
		t.emitAtom(text)
		return err
	case r == '[':
		return t.class()
	case r == '(':
		return t.group()
	case r == ')':
		if len(t.open) == 0 {
			return errors.New("a ) closes nothing")
		}
		group := t.open[len(t.open)-1]
		t.open, t.atom, t.flags = t.open[:len(t.open)-1], group.start, group.flags
		t.emit(")")
	case r == '*' || r == '+' || r == '?':
		return t.repeat(string(r))
	case r == '{':
		if bounds, ok := t.bounds(); ok {
			return t.repeat(bounds)
		}
		t.emitAtom(literal(r))
	case r == '|' || r == '^' || r == '$':
		t.emit(string(r))
		t.atom = -1
	case r == '.':
		t.emitAtom(".")
	default:
		t.emitAtom(literal(r))
	}
	return nil
}

// bounds reads the rest of {m}, {m,}, {,n} or {m,n}.
func (t *translator) bounds() (string, bool) {
	after := strings.TrimLeft(t.rest, "0123456789,")
	inside := t.rest[:len(t.rest)-len(after)]
	if inside == "" || strings.Count(inside, ",") > 1 || !strings.HasPrefix(after, "}") {
		return "", false
	}
	t.rest = after[1:]
	return "{0" + inside + "}", true
}

func (t *translator) repeat(quantifier string) error {
	if t.atom < 0 {
		return fmt.Errorf("%s has nothing before it to repeat", quantifier)
	}
	if t.emit(quantifier); t.take("?") {
		t.emit("?")
	} else if t.take("+") {
		t.out = append(slices.Insert(t.out, t.atom, []byte("(?>")...), ')')
	}
	t.atom = -1
	return nil
}

func (t *translator) class() error {
	t.emitAtom("[")
	if t.take("^") {
		t.emit("^")
	}
	for first := true; first || !t.take("]"); first = false {
		low, err := t.member()
		if err != nil {
			return err
		}
		if t.emit(low); !strings.HasPrefix(t.rest, "-]") && t.take("-") {
			high, err := t.member()
			if err != nil {
				return err
			}
			t.emit("-" + high)
		}
	}
	t.emit("]")
	return nil
}

func (t *translator) member() (string, error) {
	if t.rest == "" {
		return "", errors.New("a [ is never closed")
	} else if t.take(`\`) {
		return t.escape(true)
	}
	return literal(t.next()), nil
}

// characterEscape reads what follows a backslash if that stands for one character, and returns its length or 0.
// Patterns have hexadecimal escapes too, which replacements lack.
func characterEscape(text string, hexadecimal bool) (char rune, length int) {
	if text == "" {
		return 0, 0
	}
	if at := strings.IndexByte(`abfnrtv\`, text[0]); at >= 0 {
		return rune("\a\b\f\n\r\t\v\\"[at]), 1
	}
	if at := strings.IndexByte("xuU", text[0]); at >= 0 && hexadecimal && len(text) > 2<<at {
		if code, err := strconv.ParseUint(text[1:1+2<<at], 16, 21); err == nil {
			return rune(code), 1 + 2<<at
		}
	}
	head := text[:min(len(text), 3)]
	if octal := len(head) - len(strings.TrimLeft(head, "01234567")); text[0] == '0' || octal == 3 {
		code, _ := strconv.ParseUint(text[:octal], 8, 16)
		return rune(code), octal
	}
	return 0, 0
}

func (t *translator) escape(inClass bool) (string, error) {
	if t.rest == "" {
		return "", errors.New("it ends with a backslash")
	}
	if char, length := characterEscape(t.rest, true); length > 0 && (inClass || t.rest[0] != 'b') {
		t.rest = t.rest[length:]
		return literal(char), nil
	}
	if c := (cursor{rest: t.rest}); c.atDigit() && !inClass {
		number := c.number(1, 2, 99)
		t.rest = c.rest
		return t.reference(strconv.Itoa(number), `(?:\%d)`)
	}
	ascii := t.flags&flagASCII != 0
	switch r := t.next(); {
	case strings.ContainsRune("dDsSwW", r):
		if !ascii {
			return `\` + string(r), nil
		} else if inClass {
			return asciiClass(r), nil
		}
		return "[" + asciiClass(r) + "]", nil
	case (r == 'b' || r == 'B') && ascii && !inClass:
		boundary := strings.ReplaceAll(`(?<=W)(?!W)|(?<!W)(?=W))`, "W", "["+asciiClass('w')+"]")
		if r == 'B' {
			return "(?!" + boundary, nil
		}
		return "(?:" + boundary, nil
	case strings.ContainsRune("AbB", r) && !inClass:
		return `\` + string(r), nil
	case r == 'Z' && !inClass:
		return `\z`, nil
	case r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)):
		return "", fmt.Errorf(`\%c is no escape`, r)
	default:
		return literal(r), nil
	}
}

// asciiClass returns the members of \d, \s, \w or their opposites under re.ASCII.
func asciiClass(letter rune) string {
	const last = "\U0010FFFF"
	return [...]string{
		`0-9`, `\x09-\x0D\x20`, `0-9A-Za-z_`,
		`\x00-\x2F\x3A-` + last, `\x00-\x08\x0E-\x1F\x21-` + last, `\x00-\x2F\x3A-\x40\x5B-\x5E\x60\x7B-` + last,
	}[strings.IndexRune("dswDSW", letter)]
}

// reference formats the number of the earlier group that has this name or number.
func (t *translator) reference(group, format string) (string, error) {
	number, err := strconv.ParseInt(group, 10, 64)
	if err != nil {
		number, _ = t.pattern.names.Value(group).(int64)
	}
	if number < 1 || number > int64(t.pattern.groups) {
		return "", fmt.Errorf("no group %s comes before the reference to it", group)
	}
	return fmt.Sprintf(format, number), nil
}

// until reads up to and past a closing character.
func (t *translator) until(closing string) (text string, err error) {
	text, rest, closed := strings.Cut(t.rest, closing)
	if t.rest = rest; !closed {
		return "", fmt.Errorf("a %s is missing", closing)
	}
	return text, nil
}

func (t *translator) group() error {
	outside := openGroup{len(t.out), t.flags}
	opening := "("
	switch {
	case !t.take("?"):
		t.pattern.groups++
	case t.take("#"):
		_, err := t.until(")")
		return err
	case t.take("P="):
		name, err := t.until(")")
		if err == nil {
			opening, err = t.reference(name, `(?:\%d)`)
		}
		t.emitAtom(opening)
		return err
	case t.take("P<"):
		name, err := t.until(">")
		if err != nil {
			return err
		} else if name == "" || t.pattern.names.Has(name) {
			return fmt.Errorf("the group name %q is empty or used twice", name)
		}
		t.pattern.groups++
		t.pattern.names.Set(name, int64(t.pattern.groups))
	case t.take("("):
		name, err := t.until(")")
		if err == nil {
			opening, err = t.reference(name, `(?(%d)`)
		}
		if err != nil {
			return err
		}
	default:
		kinds := []string{":", "=", "!", "<=", "<!", ">"}
		if at := slices.IndexFunc(kinds, t.take); at >= 0 {
			opening = "(?" + kinds[at]
		} else if scoped, err := t.inlineFlags(); err != nil || !scoped {
			return err
		} else {
			opening = flagGroup(t.flags)
		}
	}
	if t.open = append(t.open, outside); len(t.open) > maxGroupDepth {
		return fmt.Errorf("its groups nest deeper than the limit of %d", maxGroupDepth)
	}
	t.emit(opening)
	t.atom = -1
	return nil
}

// inlineFlags reads the rest of (?i), which holds for the whole pattern, or of (?i-s:, which opens a group.
func (t *translator) inlineFlags() (scoped bool, err error) {
	for adding := true; ; {
		switch r := t.next(); r {
		case ':':
			return true, nil
		case ')':
			if len(t.open) > 0 {
				return false, errors.New("flags such as (?i) must stand at its start")
			}
			t.pattern.flags = t.flags
			return false, nil
		case '-':
			adding = false
		default:
			at := strings.IndexRune("iLmsuxa", r)
			if at < 0 {
				return false, errors.New("(? begins no kind of group that Python has; a named one is (?P<name>...)")
			}
			if t.flags &^= flagNames()[at].value; adding {
				t.flags |= flagNames()[at].value
			}
		}
	}
}
