// Package options reads a dbt command line. Parse gives a Line; the project's
// flags and, for `retry`, the last run's options fill in what it left unset; and
// Line.Flags gives the result to the engine.
//
// dbt's list options take every following word, as in `--select a b`, which no
// Go flag library can express.
package options

import (
	"slices"
	"strconv"
	"strings"

	"tenon/coordinator/internal/diag"
)

// origin is where a value came from. A higher one wins.
type origin int

const (
	fromDefault origin = iota
	fromProject
	fromEnvironment
	fromPreviousRun
	fromCommandLine
)

type setting struct {
	value  any
	origin origin
}

// Line is a command with the value of each of its options.
type Line struct {
	// Command is nil when only Help or Version is asked for.
	Command *Command
	Help    bool
	Version bool

	settings map[string]setting
	// usedModels is set if --select went by its old name.
	usedModels bool
}

func usage(format string, args ...any) *diag.Diagnostic {
	return diag.New(diag.Usage, diag.Pos{}, format, args...)
}

// Parse reads the words after the program's name, then the environment.
func Parse(args []string, env map[string]string) (*Line, error) {
	line := &Line{settings: map[string]setting{}}
	var words []string
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		var err error
		switch {
		case arg == "--help" || arg == "-h" || arg == "help" && len(words) == 0:
			line.Help = true
		case arg == "--version" || arg == "-V" || arg == "-v":
			line.Version = true
		case isOption(arg):
			args, err = line.readOption(arg, args)
		case line.Command == nil:
			words = append(words, arg)
			line.Command, err = findCommand(words)
		default:
			err = line.readArgument(arg)
		}
		if err != nil {
			return nil, err
		}
	}
	if line.Command == nil && len(words) > 0 && !line.Help {
		return nil, usage("%q needs a second word", words[0]).WithHint("try %s", strings.Join(commandsAfter(words[0]), " or "))
	}
	if line.Command == nil {
		line.Help = !line.Version
		return line, nil
	}
	return line, line.readEnvironment(env)
}

func isOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// findCommand returns nil and no error if a further word could complete the name.
func findCommand(words []string) (*Command, error) {
	name := strings.Join(words, " ")
	var names []string
	for _, command := range commands {
		if command.Name == name || slices.Contains(command.aliases, name) {
			return command, nil
		}
		first, _, _ := strings.Cut(command.Name, " ")
		names = append(names, command.Name, first)
	}
	if len(commandsAfter(name)) > 0 {
		return nil, nil
	}
	return nil, usage("tenon has no command %q", name).WithHint("`tenon --help` lists the commands").Suggest(name, names)
}

func commandsAfter(word string) []string {
	var names []string
	for _, command := range commands {
		if strings.HasPrefix(command.Name, word+" ") {
			names = append(names, "`"+command.Name+"`")
		}
	}
	return names
}

func (l *Line) readArgument(arg string) error {
	name := l.Command.argument
	if _, taken := l.settings[name]; name == "" || taken {
		return usage("`%s` does not take the word %q", l.Command.Name, arg).
			WithHint("to choose nodes, write --select %s; put quotes around a value that holds spaces", arg)
	}
	l.settings[name] = setting{arg, fromCommandLine}
	return nil
}

// options returns those that may stand at this point of the line.
func (l *Line) options() []*Option {
	if l.Command == nil {
		return global
	}
	return slices.Concat(l.Command.options, global)
}

func (o *Option) forms() []string {
	if o.spellings != nil {
		return o.spellings
	}
	return []string{"--" + strings.ReplaceAll(o.Name, "_", "-")}
}

// readOption returns the words that the option did not use.
func (l *Line) readOption(arg string, rest []string) ([]string, error) {
	spelling, value, attached := strings.Cut(arg, "=")
	if !strings.HasPrefix(arg, "--") && len(arg) > 2 {
		spelling, value, attached = arg[:2], strings.TrimPrefix(arg[2:], "="), true
	}
	option, negated, err := l.findOption(spelling)
	if err != nil {
		return nil, err
	}
	if spelling == "-m" || strings.HasPrefix(spelling, "--model") {
		l.usedModels = true
	}
	if option.kind == toggle {
		switch {
		case attached && len(spelling) > 2:
			return nil, usage("%s takes no value", spelling).WithHint("write %s or --no-%s", option.forms()[0], option.forms()[0][2:])
		case attached:
			rest = append([]string{"-" + value}, rest...)
		}
		return rest, l.set(option, spelling, !negated, fromCommandLine)
	}
	if !attached {
		if len(rest) == 0 || option.kind == list && isOption(rest[0]) {
			return nil, usage("%s needs a value", spelling)
		}
		value, rest = rest[0], rest[1:]
	}
	if option.kind != list {
		return rest, l.setText(option, spelling, value, fromCommandLine)
	}
	values := append(l.List(option.Name), value)
	for len(rest) > 0 && !isOption(rest[0]) {
		values, rest = append(values, rest[0]), rest[1:]
	}
	return rest, l.set(option, spelling, values, fromCommandLine)
}

func (l *Line) findOption(spelling string) (option *Option, negated bool, err error) {
	positive := strings.Replace(spelling, "--no-", "--", 1)
	var known []string
	for _, option := range l.options() {
		forms := option.forms()
		if slices.Contains(forms, spelling) {
			return option, false, nil
		}
		if option.kind == toggle && slices.Contains(forms, positive) {
			return option, true, nil
		}
		known = append(known, forms...)
	}
	if l.Command == nil {
		return nil, false, usage("no option %s may stand before the command", spelling).WithHint("put it after the command").Suggest(spelling, known)
	}
	return nil, false, usage("`%s` has no option %s", l.Command.Name, spelling).
		WithHint("`tenon %s --help` lists the options", l.Command.Name).Suggest(spelling, known)
}

func (l *Line) readEnvironment(env map[string]string) error {
	for _, option := range l.options() {
		if !option.env {
			continue
		}
		upper := strings.ToUpper(option.Name)
		for _, name := range []string{option.oldEnv, "DBT_" + upper, enginePrefix + upper} {
			value := env[name]
			if value == "" {
				continue
			}
			if err := l.setText(option, name, value, fromEnvironment); err != nil {
				return err
			}
		}
	}
	return nil
}

// setText converts a value that arrived as text. Messages call the option label.
func (l *Line) setText(option *Option, label, value string, from origin) error {
	switch option.kind {
	case toggle:
		on, known := truth(value)
		if !known {
			return usage("%s must be true or false, not %q", label, value)
		}
		return l.set(option, label, on, from)
	case number:
		n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
		if err != nil {
			return usage("%s must be a whole number, not %q", label, value)
		}
		return l.set(option, label, n, from)
	case list:
		return l.set(option, label, strings.Fields(value), from)
	default:
		return l.set(option, label, value, from)
	}
}

func truth(value string) (on, known bool) {
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "1", "true", "t", "yes", "y", "on":
		return true, true
	case "0", "false", "f", "no", "n", "off":
		return false, true
	}
	return false, false
}

func (l *Line) set(option *Option, label string, value any, from origin) error {
	if from < l.settings[option.Name].origin {
		return nil
	}
	if option.refusal != "" && value != false {
		return usage("tenon does not support %s: %s", label, option.refusal)
	}
	if option.choices != nil {
		var err error
		if value, err = option.choose(label, value); err != nil {
			return err
		}
	}
	l.settings[option.Name] = setting{value, from}
	return nil
}

// choose checks a value against the option's choices, whatever its letter case.
func (o *Option) choose(label string, value any) (any, error) {
	words, many := value.([]string)
	if word, ok := value.(string); ok {
		words = []string{word}
	}
	chosen := strings.Fields(strings.ToLower(strings.Join(words, " ")))
	for _, word := range chosen {
		if !slices.Contains(o.choices, word) {
			return nil, usage("%s cannot be %q: it takes %s", label, word, strings.Join(o.choices, ", ")).Suggest(word, o.choices)
		}
	}
	switch {
	case many:
		return chosen, nil
	case len(chosen) != 1:
		return nil, usage("%s takes one of %s", label, strings.Join(o.choices, ", "))
	}
	return chosen[0], nil
}
