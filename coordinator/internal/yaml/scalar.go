package yaml

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	goyaml "go.yaml.in/yaml/v4"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/pylib"
)

// The types of YAML 1.1 that a scalar may have.
const (
	tagNull      = "!!null"
	tagBool      = "!!bool"
	tagInt       = "!!int"
	tagFloat     = "!!float"
	tagTimestamp = "!!timestamp"
	tagString    = "!!str"
	tagBinary    = "!!binary"
)

// maxNumberLength is Python's own limit on the digits of an integer. Longer runs of digits are text.
const maxNumberLength = 4300

func (b *builder) scalar(node *Node, source *goyaml.Node) error {
	node.Text = source.Value
	node.block = source.Style&(goyaml.LiteralStyle|goyaml.FoldedStyle) != 0
	node.Quoted = node.block || source.Style&(goyaml.SingleQuotedStyle|goyaml.DoubleQuotedStyle) != 0
	tag := tagString
	if source.Style&goyaml.TaggedStyle != 0 {
		tag = source.Tag
	} else if !node.Quoted {
		tag = implicitTag(node.Text)
	}
	var ok bool
	switch tag {
	case tagString:
		node.Scalar, ok = node.Text, true
	case tagNull:
		ok = true
	case tagBool:
		node.Scalar, ok = parseBool(node.Text)
	case tagInt:
		node.Scalar, ok = parseInt(node.Text)
	case tagFloat:
		node.Scalar, ok = parseFloat(node.Text)
	case tagTimestamp:
		node.Scalar, ok = parseTimestamp(node.Text)
	case tagBinary:
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(node.Text), ""))
		node.Scalar, ok = py.Bytes(data), err == nil
	default:
		return b.unknownTag(source)
	}
	if !ok {
		return b.fail(source, "%q is not a valid %s", node.Text, tag[2:]).WithHint("put quotes around it if it is text")
	}
	return nil
}

// implicitTag is the type of a scalar written without quotes.
func implicitTag(text string) string {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return tagNull
	case "true", "True", "TRUE", "false", "False", "FALSE", "yes", "Yes", "YES", "no", "No", "NO",
		"on", "On", "ON", "off", "Off", "OFF":
		return tagBool
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF", ".nan", ".NaN", ".NAN":
		return tagFloat
	}
	if len(text) > maxNumberLength {
		return tagString
	}
	body := text
	if text[0] == '-' || text[0] == '+' {
		body = text[1:]
	}
	switch {
	case body == "" || !isDigit(body[0]) && text[0] != '.':
		return tagString
	case isInt(body):
		return tagInt
	case isFloat(body):
		return tagFloat
	case len(text) >= len("2000-01-01") && text[4] == '-' && timestampParts(text) != nil:
		return tagTimestamp
	}
	return tagString
}

const decimalDigits = "0123456789_"

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func only(text, allowed string) bool { return strings.Trim(text, allowed) == "" }

func isInt(body string) bool {
	switch {
	case len(body) > 2 && body[:2] == "0b":
		return only(body[2:], "01_")
	case len(body) > 2 && body[:2] == "0x":
		return only(body[2:], "0123456789abcdefABCDEF_")
	case body[0] == '0':
		return only(body, "01234567_")
	}
	return isDigit(body[0]) && isWhole(body)
}

// isWhole accepts digits, and then any number of base-60 places, as in 1:30:00.
func isWhole(body string) bool {
	head, places, found := strings.Cut(body, ":")
	if found {
		for place := range strings.SplitSeq(places, ":") {
			if place == "" || len(place) > 2 || !only(place, "0123456789") || len(place) == 2 && place[0] > '5' {
				return false
			}
		}
	}
	return only(head, decimalDigits)
}

// isFloat wants a point, and a sign in any exponent, so 1e3 is text.
func isFloat(body string) bool {
	whole, fraction, found := strings.Cut(body, ".")
	if !found || !isWhole(whole) || whole == "" && (fraction == "" || !isDigit(fraction[0])) {
		return false
	}
	exponent := strings.TrimLeft(fraction, decimalDigits)
	return exponent == "" || !strings.Contains(whole, ":") && len(exponent) > 2 &&
		only(exponent[:1], "eE") && only(exponent[1:2], "+-") && only(exponent[2:], "0123456789")
}

func parseBool(text string) (py.Value, bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return nil, false
}

func parseInt(text string) (py.Value, bool) {
	text = strings.ReplaceAll(text, "_", "")
	if small, err := strconv.ParseInt(text, 0, 64); err == nil {
		return small, true
	}
	total := new(big.Int)
	for part := range strings.SplitSeq(strings.TrimLeft(text, "+-"), ":") {
		base := 0
		if strings.Contains(text, ":") {
			base = 10
		}
		place, ok := new(big.Int).SetString(part, base)
		if !ok {
			return nil, false
		}
		total.Mul(total, big.NewInt(60)).Add(total, place)
	}
	if strings.HasPrefix(text, "-") {
		total.Neg(total)
	}
	if total.IsInt64() {
		return total.Int64(), true
	}
	return total, true
}

func parseFloat(text string) (py.Value, bool) {
	body := strings.ToLower(strings.TrimLeft(strings.ReplaceAll(text, "_", ""), "+-"))
	total := 0.0
	switch body {
	case ".nan":
		return math.NaN(), true
	case ".inf":
		total = math.Inf(1)
	default:
		for part := range strings.SplitSeq(body, ":") {
			place, err := strconv.ParseFloat(part, 64)
			if err != nil && !math.IsInf(place, 0) {
				return nil, false
			}
			total = total*60 + place
		}
	}
	if strings.HasPrefix(text, "-") {
		total = -total
	}
	return total, true
}

var timestampPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{4})-(\d\d?)-(\d\d?)` +
		`(?:(?:[Tt]|[ \t]+)(\d\d?):(\d\d):(\d\d)(?:\.(\d*))?(?:[ \t]*(Z|[-+]\d\d?)(?::(\d\d))?)?)?$`)
})

// timestampParts returns year, month, day, hour, minute, second, fraction, zone hours and zone minutes, or nil.
func timestampParts(text string) []string {
	match := timestampPattern().FindStringSubmatch(text)
	if match == nil || match[4] == "" && len(text) != len("2000-01-01") {
		return nil
	}
	return match[1:]
}

func parseTimestamp(text string) (py.Value, bool) {
	parts := timestampParts(text)
	if parts == nil {
		return nil, false
	}
	clock, err := time.Parse("2006-1-2 15:04:05.000000", fmt.Sprintf("%s-%s-%s %02s:%02s:%02s.%.6s",
		parts[0], parts[1], parts[2], parts[3], parts[4], parts[5], parts[6]+"000000"))
	switch zone := parts[7]; {
	case err != nil || clock.Year() == 0:
		return nil, false
	case parts[3] == "":
		return pylib.NewDate(clock), true
	case zone == "":
		return pylib.NewDateTime(clock, nil), true
	}
	offset := time.Duration(0)
	if parts[7] != "Z" {
		offset, err = time.ParseDuration(parts[7] + "h0" + parts[8] + "m")
	}
	return pylib.NewDateTime(clock, pylib.FixedZone(offset)), err == nil && offset.Abs() < 24*time.Hour
}
