package yaml

import (
	"fmt"
	"strings"
)

// lineWidth is the column past which text is folded at its next space.
const lineWidth = 80

// writer lays out YAML text. All that it writes is ASCII, so bytes count columns.
type writer struct {
	text   strings.Builder
	column int
	// spaced is clear when a word needs a space before it.
	spaced bool
}

func (w *writer) write(text string) {
	w.text.WriteString(text)
	w.column += len(text)
	w.spaced = false
}

func (w *writer) word(text string) {
	if !w.spaced && w.column > 0 {
		w.write(" ")
	}
	w.write(text)
}

func (w *writer) breakLine(indent int) {
	if w.column > 0 {
		w.text.WriteByte('\n')
	}
	w.text.WriteString(strings.Repeat(" ", indent))
	w.column, w.spaced = indent, true
}

// string writes text in the plainest style that reads back the same, and reports whether that had no quotes.
func (w *writer) string(text string, indent int, fold bool) (plain bool) {
	switch {
	case strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') }),
		strings.Contains(text, " \n"), strings.Contains(text, "\n "):
		w.doubleQuoted(text, indent, fold)
	case canBePlain(text):
		w.word("")
		w.folded(text, indent, fold)
		return true
	default:
		w.word("'")
		w.folded(strings.ReplaceAll(text, "'", "''"), indent, fold)
		w.write("'")
	}
	return false
}

func canBePlain(text string) bool {
	if implicitTag(text) != tagString || text == "=" || text == "<<" {
		return false
	}
	padded := text + " "
	return !strings.ContainsAny(text[:1], "#,[]{}&*!|>'\"%@` ") && !strings.HasSuffix(text, " ") &&
		padded[:2] != "- " && padded[:2] != "? " && !strings.HasPrefix(text, "---") && !strings.HasPrefix(text, "...") &&
		!strings.Contains(padded, ": ") && !strings.Contains(text, " #") && !strings.Contains(text, "\n")
}

// folded writes plain or single-quoted text, where one line break reads as a space and each further one as itself.
func (w *writer) folded(text string, indent int, fold bool) {
	for i := 0; i < len(text); i++ {
		loneSpace := text[i] == ' ' && i > 0 && i < len(text)-1 && text[i-1] != ' ' && text[i+1] != ' '
		switch {
		case text[i] == '\n':
			breaks := len(text[i:]) - len(strings.TrimLeft(text[i:], "\n"))
			w.text.WriteString(text[i : i+breaks])
			w.breakLine(indent)
			i += breaks - 1
		case fold && loneSpace && w.column > lineWidth:
			w.breakLine(indent)
		default:
			w.write(text[i : i+1])
		}
	}
}

// doubleQuoted folds with a backslash, before a space or after an escape.
func (w *writer) doubleQuoted(text string, indent int, fold bool) {
	runes := []rune(text)
	foldBefore := func(next rune) {
		w.write(`\`)
		if w.breakLine(indent); next == ' ' {
			w.write(`\`)
		}
	}
	w.word(`"`)
	afterEscape := false
	for i, r := range runes {
		inner := fold && i > 0 && i < len(runes)-1
		escaped := escape(r)
		if escaped == "" {
			if inner && (r == ' ' || afterEscape) && w.column > lineWidth {
				foldBefore(r)
			}
			w.write(string(r))
		} else if w.write(escaped); inner && w.column > lineWidth+1 {
			foldBefore(runes[i+1])
		}
		afterEscape = escaped != ""
	}
	w.write(`"`)
}

func escape(r rune) string {
	const letters = `0abtnvfre"\N_LP`
	for i, named := range []rune("\x00\a\b\t\n\v\f\r\x1b\"\\\u0085\u00A0\u2028\u2029") {
		if r == named {
			return `\` + letters[i:i+1]
		}
	}
	switch {
	case ' ' <= r && r <= '~':
		return ""
	case r <= 0xFF:
		return fmt.Sprintf(`\x%02X`, r)
	case r <= 0xFFFF:
		return fmt.Sprintf(`\u%04X`, r)
	}
	return fmt.Sprintf(`\U%08X`, r)
}
