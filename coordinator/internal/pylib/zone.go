package pylib

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // zones must not depend on the machine; nothing is read until one is asked for
	"unicode"

	"tenon/coordinator/internal/py"
)

type zoneKind uint8

const (
	// plainZone is datetime.timezone.
	plainZone zoneKind = iota
	pytzUTC
	pytzFixed
	pytzNamed
)

// Zone is a tzinfo. As in pytz, one value has one offset: a named zone gives a
// value for each of its periods, and the zone as first looked up has its oldest.
type Zone struct {
	kind zoneKind
	// offset and saving are in seconds.
	offset, saving int
	// name is a named zone's, such as "Europe/Paris"; abbreviation is its period's, such as "CET".
	name, abbreviation string
	location           *time.Location
}

// UTC returns pytz.utc.
func UTC() *Zone { return &Zone{kind: pytzUTC, name: "UTC", abbreviation: "UTC"} }

// FixedZone returns datetime.timezone(offset).
func FixedZone(offset time.Duration) *Zone { return &Zone{offset: int(offset / time.Second)} }

type localZoneKey struct{}

// WithEnvironment makes TZ in env the local time of templates rendered under
// the returned context. Without TZ, local time is the machine's.
func WithEnvironment(ctx context.Context, env map[string]string) context.Context {
	name, set := env["TZ"]
	if !set {
		return ctx
	}
	return context.WithValue(ctx, localZoneKey{}, sync.OnceValue(func() *time.Location { return locationOfTZ(name) }))
}

func localZone(args py.Args) *time.Location {
	if load, ok := args.Context().Value(localZoneKey{}).(func() *time.Location); ok {
		return load()
	}
	return time.Local
}

// locationOfTZ reads a zone's name or a POSIX rule such as "JST-9". Like libc, it takes anything else for UTC.
func locationOfTZ(tz string) *time.Location {
	tz = strings.TrimPrefix(tz, ":")
	if _, name, isPath := strings.Cut(tz, "/zoneinfo/"); isPath {
		tz = name
	} else if tz == "/etc/localtime" {
		return time.Local
	}
	if location, err := time.LoadLocation(tz); err == nil {
		return location
	}
	// Go reads such rules only as the footer of a zone file, so this is a file with nothing else in it.
	block := "TZif2" + strings.Repeat("\x00", 34) + "\x01\x00\x00\x00\x04" + "\x00\x00\x00\x00\x00\x00UTC\x00"
	if location, err := time.LoadLocationFromTZData(tz, []byte(block+block+"\n"+tz+"\n")); err == nil {
		return location
	}
	return time.UTC
}

func pytzModule() *py.Dict {
	var known sync.Map
	timezone, _ := unary("timezone", "zone", func(name string) (py.Value, error) {
		if zone, found := known.Load(name); found {
			return zone, nil
		}
		zone, err := namedZone(name)
		if err == nil {
			known.Store(name, zone)
		}
		return zone, err
	})
	fixed, _ := unary("FixedOffset", "offset", func(minutes int) (py.Value, error) {
		switch {
		case minutes == 0:
			return UTC(), nil
		case minutes <= -24*60 || minutes >= 24*60:
			return nil, py.ValueError("an offset must be less than a day, not %d minutes", minutes)
		}
		return &Zone{kind: pytzFixed, offset: minutes * 60}, nil
	})
	return py.DictOf("timezone", timezone, "utc", UTC(), "UTC", UTC(), "FixedOffset", fixed)
}

func namedZone(name string) (*Zone, error) {
	if strings.EqualFold(name, "UTC") {
		return UTC(), nil
	}
	// pytz ignores case, and these spellings cover nearly every name.
	titled := titleCase(name)
	area, place, _ := strings.Cut(titled, "/")
	for _, spelling := range []string{name, titled, strings.ToUpper(name), strings.ToUpper(area) + "/" + place, area + "/" + strings.ToUpper(place)} {
		location, err := time.LoadLocation(spelling)
		if err == nil && spelling != "" && spelling != "Local" {
			zone := &Zone{kind: pytzNamed, name: spelling, location: location}
			return zone.at(time.Date(1, 1, 2, 0, 0, 0, 0, time.UTC)), nil
		}
	}
	return nil, py.LookupError("there is no time zone named %q", name).WithHint("use a name such as \"America/New_York\" or \"UTC\"")
}

func titleCase(name string) string {
	previous := '/'
	return strings.Map(func(r rune) rune {
		startsWord := !unicode.IsLetter(previous)
		if previous = r; startsWord {
			return unicode.ToUpper(r)
		}
		return unicode.ToLower(r)
	}, name)
}

// at returns the zone's period at an instant.
func (z *Zone) at(instant time.Time) *Zone {
	if z.location == nil {
		return z
	}
	period, local := *z, instant.In(z.location)
	period.abbreviation, period.offset = local.Zone()
	period.saving = 0
	if local.IsDST() {
		start, _ := local.ZoneBounds()
		_, before := start.Add(-time.Second).Zone()
		if period.saving = period.offset - before; period.saving == 0 || period.saving > 2*3600 {
			period.saving = 3600
		}
	}
	// pytz keeps whole minutes.
	period.offset = int((time.Duration(period.offset) * time.Second).Round(time.Minute) / time.Second)
	return &period
}

func (z *Zone) duration() time.Duration { return time.Duration(z.offset) * time.Second }

// localize returns the period in which clocks show the given time. Where they
// show it twice or never, isDST chooses, and None refuses to.
func (z *Zone) localize(clock time.Time, isDST py.Value) (*Zone, error) {
	before, after := z.at(clock.AddDate(0, 0, -1)), z.at(clock.AddDate(0, 0, 1))
	fits := func(period *Zone) bool { return z.at(clock.Add(-period.duration())).offset == period.offset }
	switch fitsBefore, fitsAfter := fits(before), fits(after); {
	case before.offset == after.offset, fitsBefore && !fitsAfter:
		return z.at(clock.Add(-before.duration())), nil
	case fitsAfter && !fitsBefore:
		return after, nil
	case isDST == nil:
		return nil, py.ValueError("clocks in %s show %s twice or not at all", z.name, clock.Format(time.DateTime)).
			WithHint("pass is_dst=true or is_dst=false")
	case py.Truth(isDST) == fitsBefore:
		return before, nil
	}
	return after, nil
}

// TypeName implements py.Object.
func (z *Zone) TypeName() string {
	if z.kind == plainZone {
		return "datetime.timezone"
	}
	return "tzinfo"
}

func (z *Zone) String() string {
	switch z.kind {
	case plainZone:
		return py.Str(z.tzname())
	case pytzFixed:
		return z.Repr()
	}
	return z.name
}

// Repr implements py.Reprer.
func (z *Zone) Repr() string {
	switch {
	case z.kind == pytzUTC:
		return "<UTC>"
	case z.kind == pytzFixed:
		return fmt.Sprintf("pytz.FixedOffset(%d)", z.offset/60)
	case z.kind == pytzNamed:
		if _, end := time.Date(1, 1, 2, 0, 0, 0, 0, z.location).ZoneBounds(); end.IsZero() {
			return "<StaticTzInfo '" + z.name + "'>"
		}
		offset, season := NewDelta(z.duration()).String(), "STD"
		if z.offset >= 0 {
			offset = "+" + offset
		}
		if z.saving != 0 {
			season = "DST"
		}
		return fmt.Sprintf("<DstTzInfo '%s' %s%s %s>", z.name, z.abbreviation, offset, season)
	case z.abbreviation != "":
		return fmt.Sprintf("datetime.timezone(%s, %s)", NewDelta(z.duration()).Repr(), py.Repr(z.abbreviation))
	case z.offset == 0:
		return "datetime.timezone.utc"
	}
	return "datetime.timezone(" + NewDelta(z.duration()).Repr() + ")"
}

// Equal implements py.Equaler.
func (z *Zone) Equal(other py.Value) bool {
	o, ok := other.(*Zone)
	return ok && z.kind == o.kind && z.name == o.name && z.offset == o.offset
}

// HashKey implements py.Hashable.
func (z *Zone) HashKey() py.Value { return py.Tuple{"tzinfo", z.name, int64(z.offset)} }

// offsetText writes the offset as +HH:MM with the given separator, or nothing for no zone.
func (z *Zone) offsetText(separator string) string {
	if z == nil {
		return ""
	}
	sign, seconds := "+", z.offset
	if seconds < 0 {
		sign, seconds = "-", -seconds
	}
	text := fmt.Sprintf("%s%02d%s%02d", sign, seconds/3600, separator, seconds/60%60)
	if seconds%60 != 0 {
		text += fmt.Sprintf("%s%02d", separator, seconds%60)
	}
	return text
}

// value, utcoffset, dst and tzname give None for no zone.
func (z *Zone) value() py.Value {
	if z == nil {
		return nil
	}
	return z
}

func (z *Zone) utcoffset() py.Value {
	if z == nil {
		return nil
	}
	return NewDelta(z.duration())
}

func (z *Zone) dst() py.Value {
	if z == nil || z.kind == plainZone {
		return nil
	}
	return NewDelta(time.Duration(z.saving) * time.Second)
}

func (z *Zone) tzname() py.Value {
	switch {
	case z == nil || z.kind == pytzFixed:
		return nil
	case z.abbreviation != "":
		return z.abbreviation
	case z.offset == 0:
		return "UTC"
	}
	return "UTC" + z.offsetText(":")
}

// describer returns the method of Zone that answers utcoffset, dst or tzname, or nil.
func describer(name string) func(*Zone) py.Value {
	switch name {
	case "utcoffset":
		return (*Zone).utcoffset
	case "dst":
		return (*Zone).dst
	case "tzname":
		return (*Zone).tzname
	}
	return nil
}

// Attr implements py.HasAttrs.
func (z *Zone) Attr(name string) (py.Value, bool) {
	switch name {
	case "zone":
		return z.name, z.name != ""
	case "localize", "normalize", "fromutc", "utcoffset", "dst", "tzname":
		return method(name, func(args py.Args) (py.Value, error) { return z.call(name, args) })
	}
	return nil, false
}

func (z *Zone) call(name string, args py.Args) (py.Value, error) {
	var given, isDST py.Value = nil, false
	if err := args.Bind(name, "dt", &given, "is_dst?", &isDST); err != nil {
		return nil, err
	}
	describe := describer(name)
	if describe != nil && z.location == nil {
		return describe(z), nil
	} else if describe != nil && given == nil {
		return nil, nil
	}
	moment, ok := given.(DateTime)
	switch {
	case !ok:
		return nil, py.TypeError("%s() takes a datetime, not %s", name, py.Describe(given))
	case name == "fromutc":
		return inZone(moment.clock, z)
	case name == "localize" && moment.zone != nil:
		return nil, py.ValueError("localize() takes a datetime with no time zone").WithHint("use astimezone() on one that has a zone")
	case name == "normalize" && moment.zone == nil:
		return nil, py.ValueError("normalize() takes a datetime with a time zone").WithHint("use localize() on one that has none")
	case name == "normalize":
		return inZone(moment.Time(), z)
	}
	period, err := z.localize(moment.clock, isDST)
	if err != nil {
		return nil, err
	} else if describe != nil {
		return describe(period), nil
	}
	return DateTime{moment.clock, period}, nil
}

// asZone takes a tzinfo argument, where None is no zone.
func asZone(v py.Value) (*Zone, error) {
	if zone, ok := v.(*Zone); ok || v == nil {
		return zone, nil
	}
	return nil, py.TypeError("a time zone is needed here, not %s", py.Describe(v)).WithHint("make one with modules.pytz.timezone(name)")
}

func newTimezone(args py.Args) (py.Value, error) {
	var given py.Value
	var name string
	if err := args.Bind("timezone", "offset", &given, "name?", &name); err != nil {
		return nil, err
	}
	offset, ok := given.(Delta)
	if seconds := offset.seconds(); ok && -secondsPerDay < seconds && seconds < secondsPerDay {
		return &Zone{offset: int(seconds), abbreviation: name}, nil
	}
	return nil, py.ValueError("timezone() takes a timedelta of less than a day, not %s", py.Brief(given))
}

func newAbstractZone(py.Args) (py.Value, error) {
	return nil, py.TypeError("tzinfo is only a base class").WithHint("make a time zone with modules.pytz.timezone(name)")
}
