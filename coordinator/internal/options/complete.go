package options

import (
	"slices"
	"strings"
)

// Choice is a word that may stand next on a command line.
type Choice struct {
	Word, Help string
}

// Next says what may stand after some words, as far as the tables know.
type Next struct {
	Choices []Choice
	// Value is set if the word is the value of an option or the command's argument, and holds that one's name.
	Value string
	// Placeholder is the option's, such as "DIR" or "SELECTOR".
	Placeholder string
	// Line holds what the words have set.
	Line *Line
}

// After reads the finished words of a line, passing over their mistakes. If
// wantsOption is set, the next word is known to start with a dash.
func After(words []string, wantsOption bool) Next {
	line := &Line{settings: map[string]setting{}}
	var name []string
	var pending *Option
	for _, word := range words {
		switch {
		case isOption(word):
			spelling, value, attached := strings.Cut(word, "=")
			if pending, _, _ = line.findOption(spelling); attached {
				pending = line.take(pending, value)
			}
		case pending != nil && pending.kind != toggle:
			pending = line.take(pending, word)
		case line.Command != nil:
			_ = line.readArgument(word) // one too many changes nothing
		case word != "help":
			name = append(name, word)
			line.Command, _ = findCommand(name)
		}
	}
	next := Next{Line: line}
	switch {
	case wantsOption:
		next.Choices = line.optionChoices()
	case pending != nil && pending.kind != toggle:
		next.Value, next.Placeholder = pending.Name, pending.placeholder
		for _, word := range pending.choices {
			next.Choices = append(next.Choices, Choice{Word: word})
		}
	case line.Command == nil:
		next.Choices = commandChoices(name)
	case !line.IsSet(line.Command.argument):
		next.Value = line.Command.argument
	}
	return next
}

// take gives an option a value, and returns the option again if it takes more.
func (l *Line) take(option *Option, value string) *Option {
	if option == nil || option.kind == list {
		return option
	}
	_ = l.setText(option, option.Name, value, fromCommandLine) // a wrong value is for Parse to report
	return nil
}

func commandChoices(typed []string) []Choice {
	var choices []Choice
	for _, command := range commands {
		words := strings.Fields(command.Name)
		if len(words) <= len(typed) || !slices.Equal(words[:len(typed)], typed) {
			continue
		}
		choice := Choice{words[len(typed)], command.summary}
		if len(words) > len(typed)+1 {
			choice.Help = strings.ReplaceAll(strings.Join(commandsAfter(choice.Word), ", "), "`", "")
		}
		choices = append(choices, choice)
	}
	return slices.Compact(choices)
}

// optionChoices lists what the help does.
func (l *Line) optionChoices() []Choice {
	choices := []Choice{{"--help", "describe the command"}}
	if l.Command == nil {
		choices = append(choices, Choice{"--version", "print the versions"})
	}
	for _, option := range l.options() {
		if option.help == "" {
			continue
		}
		form := option.forms()[0]
		if choices = append(choices, Choice{form, option.help}); option.fallback == true {
			choices = append(choices, Choice{"--no-" + form[2:], "turn off " + form})
		}
	}
	return choices
}
