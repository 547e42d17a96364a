package jinja

import (
	"slices"
	"strings"
	"unicode/utf8"

	"tenon/coordinator/internal/diag"
)

// Block is a top-level block of a file.
type Block struct {
	// Tag is the opening tag's word, such as "macro"; Name is the word after it, or "".
	Tag, Name string
	// Source is the whole block and Body what lies between its tags, both cut as dbt
	// cuts them: the white space that a tag's minus sign strips belongs to that tag.
	Source, Body string
	// Pos and BodyPos are where Source and Body start.
	Pos, BodyPos diag.Pos
}

// Macro returns the block, which is a macro, test, data_test, materialization or docs block, as a Macro.
func (b Block) Macro() *Macro { return NewMacro(b.Pos, b.Source) }

// StrayTag is a tag outside every block, about which dbt warns.
type StrayTag struct {
	Tag string
	Pos diag.Pos
}

// Blocks cuts source into its top-level blocks with the given tags, without
// parsing them or what lies between. It checks only that if and for blocks
// balance, and that the wanted blocks are closed and stand inside no other.
func Blocks(file, source string, tags ...string) ([]Block, []StrayTag, error) {
	c := cutter{source: source, wanted: tags, known: diag.Pos{File: file, Line: 1, Column: 1}}
	for {
		tag, found, err := c.nextTag()
		if err == nil && found {
			err = c.accept(tag)
		}
		switch {
		case err != nil:
			return nil, nil, err
		case !found && c.current.word != "":
			return nil, nil, c.errorAt(c.current.at, "this '%s' block is never closed", c.current.word).
				WithHint("add {%% end%s %%}", c.current.word)
		case !found:
			return c.blocks, c.strays, nil
		}
	}
}

type cutter struct {
	source string
	wanted []string
	offset int
	// current is the opening tag of the block being read; flow holds the open if and for tags.
	current tagSpan
	flow    []tagSpan
	blocks  []Block
	strays  []StrayTag
	// known is the position of knownOffset, from which the next is counted.
	known       diag.Pos
	knownOffset int
}

// tagSpan is a tag whose {% stands at the offset at. start and end take in the white space that it strips.
type tagSpan struct {
	word, name     string
	start, at, end int
}

func (c *cutter) pos(offset int) diag.Pos {
	if offset < c.knownOffset {
		c.known.Line, c.known.Column, c.knownOffset = 1, 1, 0
	}
	passed := c.source[c.knownOffset:offset]
	if lines := strings.Count(passed, "\n"); lines > 0 {
		c.known.Line, c.known.Column = c.known.Line+lines, 1
	}
	c.known.Column += utf8.RuneCountInString(passed[strings.LastIndexByte(passed, '\n')+1:])
	c.knownOffset = offset
	return c.known
}

func (c *cutter) errorAt(offset int, format string, args ...any) *diag.Diagnostic {
	return diag.New(diag.Compilation, c.pos(offset), format, args...)
}

func (c *cutter) accept(tag tagSpan) error {
	if err := c.followFlow(tag); err != nil {
		return err
	}
	switch opened := c.current; {
	case slices.Contains(c.wanted, tag.word):
		if opened.word != "" {
			return c.errorAt(tag.at, "a '%s' block cannot stand inside another block", tag.word).
				WithHint("the '%s' block that opens at line %d needs its {%% end%[1]s %%} first", opened.word, c.pos(opened.at).Line)
		}
		if len(c.flow) > 0 {
			outer := c.flow[len(c.flow)-1]
			return c.errorAt(tag.at, "a '%s' block must stand at the top level of its file", tag.word).
				WithHint("the '%s' block that opens at line %d needs its {%% end%[1]s %%} first", outer.word, c.pos(outer.at).Line)
		}
		c.current = tag
	case opened.word == "":
		c.strays = append(c.strays, StrayTag{tag.word, c.pos(tag.at)})
	case strings.HasPrefix(tag.word, "end") && tag.word[len("end"):] == opened.word:
		c.blocks = append(c.blocks, Block{
			Tag: opened.word, Name: opened.name,
			Source: c.source[opened.start:tag.end], Body: c.source[opened.end:tag.start],
			Pos: c.pos(opened.start), BodyPos: c.pos(opened.end),
		})
		c.current = tagSpan{}
	}
	return nil
}

func (c *cutter) followFlow(tag tagSpan) error {
	switch tag.word {
	case "if", "for":
		c.flow = append(c.flow, tag)
	case "endif", "endfor":
		if len(c.flow) == 0 {
			return c.errorAt(tag.at, "'%s' does not belong to any block that is open here", tag.word).
				WithHint("remove it, or add the {%% %s ... %%} that it closes", tag.word[len("end"):])
		}
		inner := c.flow[len(c.flow)-1]
		if inner.word != tag.word[len("end"):] {
			return c.errorAt(tag.at, "'%s' does not belong to the innermost block that is open here", tag.word).
				WithHint("the '%s' block that opens at line %d needs its {%% end%[1]s %%} first", inner.word, c.pos(inner.at).Line)
		}
		c.flow = c.flow[:len(c.flow)-1]
	}
	return nil
}

// nextTag skips text, comments and {{ }}, and reads a {% %} tag. A raw block counts as one tag.
func (c *cutter) nextTag() (tag tagSpan, found bool, err error) {
	s := c.source
	for from := c.offset; err == nil && !found; {
		at := nextOpener(s, from)
		if at == len(s) {
			return tagSpan{}, false, nil
		}
		switch s[at+1] {
		case '#':
			length := strings.Index(s[at+2:], "#}")
			if length < 0 {
				return tagSpan{}, false, unclosedComment(c.pos(at))
			}
			c.offset = at + length + 4
		case '{':
			err = c.skipPast(at, at+2, "}}")
		default:
			tag, found, err = c.tag(at)
		}
		from = max(c.offset, at+1)
	}
	return tag, found, err
}

func wordAt(s string, start int) string {
	end := start
	for isLetter(byteAt(s, end)) || end > start && isDigit(byteAt(s, end)) {
		end++
	}
	return s[start:end]
}

func (c *cutter) tag(at int) (tag tagSpan, found bool, err error) {
	s, inside := c.source, at+2
	tag = tagSpan{start: at, at: at}
	switch byteAt(s, inside) {
	case '-':
		tag.start = c.offset + len(trimRight(s[c.offset:at]))
		inside++
	case '+':
		inside++
	}
	inside = skipSpace(s, inside)
	if tag.word = wordAt(s, inside); tag.word == "" {
		return tag, false, nil
	}
	inside += len(tag.word)
	tag.name = wordAt(s, skipSpace(s, inside))
	if tag.word == "raw" {
		if _, c.offset, found = findEndRaw(s, inside); !found {
			return tag, false, unclosedRaw(c.pos(at))
		}
	} else if err = c.skipPast(at, inside, "%}"); err == nil && s[c.offset-3] == '-' {
		c.offset = skipSpace(s, c.offset)
	}
	tag.end = c.offset
	return tag, true, err
}

// skipPast moves past the delimiter that closes the tag that opens at the offset at.
func (c *cutter) skipPast(at, from int, delimiter string) error {
	s := c.source
	for i := from; i < len(s); i++ {
		switch s[i] {
		case '\'', '"':
			end := stringEnd(s, i)
			if end < 0 {
				return c.errorAt(at, "a string in this tag is not closed").WithHint("look for a missing %c", s[i])
			}
			i = end - 1
		case delimiter[0]:
			if byteAt(s, i+1) == '}' {
				c.offset = i + 2
				return nil
			}
		}
	}
	return c.errorAt(at, "this tag is never closed").WithHint("add %s", delimiter)
}
