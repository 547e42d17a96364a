package seed

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// sampleRecords is how many records decide the separator and the header.
	sampleRecords = 50
	// maxTitleRecords is how far down the header may be.
	maxTitleRecords = 20
)

// layout is where a file's table is and how its cells are separated.
type layout struct {
	dialect
	// detected is set when the delimiter is not the configured one.
	detected bool
	header   []string
	// headerLine is where the header begins. What is above it is skipped.
	headerLine int
	// title is the first text that was skipped.
	title record
	// regular is set when each sampled row is as wide as the header.
	regular bool
}

type record struct {
	line  int
	cells []string
}

func (s *Seed) findLayout(file io.ReaderAt, delimiter string) (err error) {
	if delimiter == `\t` {
		delimiter = "\t"
	}
	if utf8.RuneCountInString(delimiter) != 1 || strings.ContainsAny(delimiter, "\"\r\n") {
		return s.at(0, "the seed's delimiter must be one character, other than a quote or a line break, not %q", delimiter)
	}
	if s.layout, err = s.chooseLayout(file, delimiter); err != nil {
		return err
	}
	if title := s.layout.title; title.line > 0 {
		s.note(s.at(title.line, "skipped the title %s; the header is on line %d", show(title.cells[0]), s.layout.headerLine))
	}
	return nil
}

// chooseLayout keeps the configured delimiter unless another plainly fits the file better.
func (s *Seed) chooseLayout(file io.ReaderAt, configured string) (layout, error) {
	chosen, chosenErr := s.tryLayout(file, configured)
	// Commas in names and decimal commas can make a file of semicolons look like a table of commas.
	if chosen.regular && len(chosen.header) > 1 && !strings.ContainsAny(strings.Join(chosen.header, ""), ";\t") {
		return chosen, nil
	}
	for _, delimiter := range []string{",", ";", "\t", "|"} {
		if delimiter == configured {
			continue
		}
		other, err := s.tryLayout(file, delimiter)
		switch {
		case err != nil || len(other.header) < 2:
		case configured != ",":
			if len(chosen.header) == 1 && other.regular && other.headerLine == chosen.headerLine && strings.Contains(chosen.header[0], delimiter) {
				return chosen, s.at(chosen.headerLine, "CSV syntax error: the seed's delimiter is %q, but the file is separated by %q", configured, delimiter).
					WithHint("set the seed's `delimiter` to %q, or put the header in quotes if the file has one column", delimiter)
			}
		case other.regular && (!chosen.regular || len(other.header) >= len(chosen.header)),
			chosenErr == nil && len(chosen.header) == 1 && other.headerLine == chosen.headerLine:
			chosen, chosenErr = other, nil
			chosen.detected = true
		}
	}
	return chosen, chosenErr
}

func (s *Seed) tryLayout(file io.ReaderAt, delimiter string) (layout, error) {
	found, err := s.sampleLayout(file, dialect{delimiter: delimiter})
	if err != nil || len(found.header) < 2 || delimiter == " " {
		return found, err
	}
	// Spaces around every delimiter of the header are a way of typing the file, not data.
	padded := found.dialect
	padded.spaceAfter = !slices.ContainsFunc(found.header[1:], func(cell string) bool { return !strings.HasPrefix(cell, " ") })
	padded.spaceBefore = !slices.ContainsFunc(found.header[:len(found.header)-1], func(cell string) bool { return !strings.HasSuffix(cell, " ") })
	if padded == found.dialect {
		return found, nil
	}
	return s.sampleLayout(file, padded)
}

func (s *Seed) sampleLayout(file io.ReaderAt, d dialect) (layout, error) {
	scan := scanner{lineReader: newLineReader(s.name, file), dialect: d}
	var sample []record
	for len(sample) < sampleRecords {
		if err := scan.next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return layout{}, err
		}
		// Excel reads a first line such as `sep=;` as the name of the separator.
		separatorLine := scan.line == 1 && len(scan.cells) > 0 && strings.HasPrefix(scan.cells[0], "sep=") && len(scan.cells[0]) <= len("sep=;")
		if filled(scan.cells) > 0 && !separatorLine {
			sample = append(sample, record{scan.line, slices.Clone(scan.cells)})
		}
	}
	if len(sample) == 0 {
		return layout{}, s.at(0, "the seed is empty").WithHint("a seed needs at least a header that names its columns")
	}
	at := findHeader(sample)
	found := layout{dialect: d, header: sample[at].cells, headerLine: sample[at].line}
	found.regular = !slices.ContainsFunc(sample[at+1:], func(row record) bool { return len(row.cells) != len(found.header) })
	if at > 0 {
		found.title = sample[0]
	}
	return found, nil
}

// findHeader returns the index of the header among a file's first records that hold anything.
// It is the first, unless the rows cannot belong to that one and can belong to a later one.
func findHeader(sample []record) int {
	first := sample[0].cells
	if trim(first[0]) == "" && (len(sample) == 1 || sample[1].line == sample[0].line+1) {
		return 0
	}
	for at := 1; at < min(len(sample), maxTitleRecords); at++ {
		above, header, rows := sample[at-1], sample[at], sample[at+1:]
		comment := strings.HasPrefix(above.cells[0], "#")
		gap := header.line > above.line+1
		if filled(header.cells) < 2 || filled(header.cells) <= filled(first) {
			continue
		}
		if slices.ContainsFunc(header.cells, looksLikeData) ||
			slices.ContainsFunc(rows, func(row record) bool { return filled(row.cells) > len(header.cells) }) {
			break
		}
		// Each shape needs a sign that it is not a header with a name missing, or one column whose cells hold the delimiter.
		oneCell, padded, apart := filled(first) == 1, len(first) >= len(header.cells), gap || comment
		if oneCell && (padded || apart) || !padded && apart || (oneCell || padded) && hasDataColumn(header.cells, rows) {
			return at
		}
		break
	}
	return 0
}

// looksLikeData reports whether a cell is a number or a date, which a column's name seldom is.
func looksLikeData(cell string) bool {
	cell = trim(cell)
	_, isNumber := parseNumber(cell, decimalPoint)
	_, form := parseISO(cell)
	isYear := len(cell) == 4 && (cell[:2] == "19" || cell[:2] == "20")
	return isNumber && !isYear || form != 0
}

// hasDataColumn reports whether some name in header stands above nothing but numbers or dates.
func hasDataColumn(header []string, rows []record) bool {
	for column := range header {
		other := func(row record) bool { return column >= len(row.cells) || !looksLikeData(row.cells[column]) }
		if !isNull(trim(header[column])) && len(rows) > 0 && !slices.ContainsFunc(rows, other) {
			return true
		}
	}
	return false
}

// rowReader yields the rows below the header, each as wide as the header.
type rowReader struct {
	scanner
	width int
	// empty is set when the current row holds nothing. Such rows count only if a filled one follows.
	empty bool
	// blank is set when its line holds nothing at all, not even quotes.
	blank bool
	// shortLine is the first row that had too few cells.
	shortLine int
}

func (s *Seed) readRows(file io.ReaderAt) (*rowReader, error) {
	r := &rowReader{scanner: scanner{lineReader: newLineReader(s.name, file), dialect: s.layout.dialect}, width: len(s.layout.header)}
	for r.line < s.layout.headerLine {
		if err := r.next(); errors.Is(err, io.EOF) {
			return nil, s.changed()
		} else if err != nil {
			return nil, err
		}
	}
	return r, nil
}

// nextRow returns io.EOF after the last row.
func (r *rowReader) nextRow() error {
	for {
		if err := r.next(); err != nil {
			return err
		}
		r.blank = len(r.cells) == 0
		r.empty = (len(r.cells) == 0 || trim(r.cells[0]) == "") && filled(r.cells) == 0
		// In a file of one column, a blank line is how an empty cell is saved.
		if !r.empty || len(r.cells) > 1 || r.width == 1 {
			break
		}
	}
	if len(r.cells) > r.width {
		if filled(r.cells[r.width:]) > 0 {
			return r.fail(r.line, "CSV syntax error: the row has %d cells, but the header has %d; the last is %s",
				len(r.cells), r.width, show(r.cells[len(r.cells)-1])).
				WithHint("put quotes around a cell that holds %q, or add the missing column to the header", r.delimiter)
		}
		r.cells = r.cells[:r.width]
	}
	if len(r.cells) < r.width && !r.empty && r.shortLine == 0 {
		r.shortLine = r.line
	}
	for len(r.cells) < r.width {
		r.cells = append(r.cells, "")
	}
	return nil
}
