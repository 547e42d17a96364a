package events

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Progress is one of dbt's dotted lines, which other programs parse:
//
//	3 of 16 OK created sql view model main.orders ........ [CREATE VIEW in 0.02s]
type Progress struct {
	Index, Total int
	Text         string
	Status       string
	// Took is left out when it is zero.
	Took time.Duration
}

// Line pads the text with dots to width.
func (p Progress) Line(width int) string {
	line := make([]byte, 0, width+len(p.Status)+16)
	line = strconv.AppendInt(line, int64(p.Index), 10)
	line = append(line, " of "...)
	line = strconv.AppendInt(line, int64(p.Total), 10)
	line = append(append(append(line, ' '), p.Text...), ' ')
	line = append(line, strings.Repeat(".", max(width-utf8.RuneCount(line), 0))...)
	line = append(append(line, " ["...), p.Status...)
	if p.Took > 0 {
		line = append(line, " in "...)
		line = append(strconv.AppendFloat(line, p.Took.Seconds(), 'f', 2, 64), 's')
	}
	return string(append(line, ']'))
}
