package starter

import (
	"context"
	"fmt"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
	"tenon/sdk"
	"tenon/sdk/adapterv1"
)

// templateFile lets a project's owners settle some keys and word the questions for the rest.
const templateFile = "profile_template.yml"

const defaultThreads = 4

// askTarget returns the keys of a target, and whether the project's template gave the questions.
func (s *setup) askTarget(ctx context.Context, templatePath string) (target *py.Dict, fromTemplate bool, err error) {
	template, err := readTemplate(templatePath)
	if err != nil {
		s.tell("InvalidProfileTemplateYAML", "A024", nil, "%v\nThe template is left aside.", err)
	}
	if err != nil || template == nil {
		target, err = s.askAdapterKeys(ctx)
		return target, false, err
	}
	target = py.NewDict(0)
	if fixed, ok := template.Get("fixed").Value().(*py.Dict); ok {
		target = fixed
	}
	return target, true, s.askPrompts(template.Get("prompts"), target)
}

func (s *setup) askAdapterKeys(ctx context.Context) (*py.Dict, error) {
	if len(s.Adapters) == 0 {
		return nil, diag.New(diag.Runtime, diag.Pos{}, "no adapter is installed").
			WithHint("put a plugin such as tenon-adapter-duckdb beside tenon, or on the PATH")
	}
	adapter, err := s.choose("Which database would you like to use?", s.Adapters)
	if err != nil {
		return nil, err
	}
	description, err := s.Describe(ctx, adapter)
	if err != nil {
		return nil, err
	}
	target := py.DictOf("type", adapter)
	for _, key := range description.GetProfileKeys() {
		if !key.GetPrompt() && !key.GetRequired() {
			continue
		}
		if err := s.askField(fieldOf(key), target); err != nil {
			return nil, err
		}
	}
	threads := field{name: "threads", hint: "how many nodes to build at once", kind: "integer", fallback: int64(defaultThreads)}
	return target, s.askField(threads, target)
}

func fieldOf(key *adapterv1.ProfileKey) field {
	f := field{
		name: key.GetName(), hint: key.GetHelp(), kind: key.GetType(), secret: key.GetSecret(), optional: !key.GetRequired(),
		fallback: py.From(sdk.GoValue(key.GetDefault())),
	}
	// Where the help gives an example beside a default, the example suits a new project
	// better: a database file, say, where the default is to keep nothing.
	if hint, example, ok := strings.Cut(f.hint, ", such as "); ok && f.fallback != nil && f.kind == "text" && !strings.Contains(example, " ") {
		f.hint, f.fallback = hint, example
	}
	return f
}

// readTemplate checks the whole template before any question is asked. It returns nil if there is none.
func readTemplate(path string) (*yaml.Node, error) {
	if path == "" {
		return nil, nil
	}
	template, err := project.ReadMapping(path, templateFile)
	if err != nil || template == nil {
		return nil, err
	}
	if !template.Get("fixed").IsMapping() && !template.Get("prompts").IsMapping() {
		return nil, diag.New(diag.Runtime, template.Pos, "a template has keys under `fixed`, `prompts` or both")
	}
	return template, checkPrompts(template.Get("prompts"))
}

// The prefixes of a prompt that offers a choice among groups of prompts, and of a key that a choice settles.
const (
	choosePrefix = "_choose"
	fixedPrefix  = "_fixed"
)

func checkPrompts(prompts *yaml.Node) error {
	if prompts.IsNull() {
		return nil
	}
	if !prompts.IsMapping() {
		return diag.New(diag.Runtime, prompts.Pos, "prompts must be a mapping, not %s", prompts.Describe())
	}
	var mistakes diag.Collector
	for _, entry := range prompts.Entries {
		switch {
		case strings.HasPrefix(entry.Name, fixedPrefix):
		case strings.HasPrefix(entry.Name, choosePrefix):
			if len(entry.Value.Entries) == 0 {
				mistakes.Add(diag.New(diag.Runtime, entry.Key.Pos, "`%s` has nothing to choose from", entry.Name))
			}
			for _, option := range entry.Value.Entries {
				mistakes.Add(checkPrompts(option.Value))
			}
		case !entry.Value.IsNull() && !entry.Value.IsMapping():
			mistakes.Add(diag.New(diag.Runtime, entry.Value.Pos, "a prompt has keys such as `hint` and `default`, and `%s` is %s", entry.Name, entry.Value.Describe()))
		}
	}
	return mistakes.Err()
}

func (s *setup) askPrompts(prompts *yaml.Node, target *py.Dict) error {
	if prompts == nil {
		return nil
	}
	for _, entry := range prompts.Entries {
		if key, fixed := strings.CutPrefix(entry.Name, fixedPrefix); fixed {
			target.Set(strings.TrimPrefix(key, "_"), entry.Value.Value())
			continue
		}
		if err := s.askPrompt(entry, target); err != nil {
			return err
		}
	}
	return nil
}

func (s *setup) askPrompt(entry yaml.Entry, target *py.Dict) error {
	if subject, isChoice := strings.CutPrefix(entry.Name, choosePrefix); isChoice {
		option, err := s.choose(fmt.Sprintf("Which%s?", strings.ReplaceAll(subject, "_", " ")), entry.Value.Names())
		if err != nil {
			return err
		}
		return s.askPrompts(entry.Value.Get(option), target)
	}
	f := field{name: entry.Name, fallback: entry.Value.Get("default").Value(), secret: py.Truth(entry.Value.Get("hide_input").Value())}
	f.hint, _ = entry.Value.Get("hint").Str()
	if f.kind, _ = entry.Value.Get("type").Str(); f.kind == "" {
		f.kind = py.TypeName(f.fallback)
	}
	return s.askField(f, target)
}

func writtenEvent(fromTemplate bool) events.Kind {
	if fromTemplate {
		return events.Kind{Name: "ProfileWrittenWithProjectTemplateYAML", Code: "A022"}
	}
	return events.Kind{Name: "ProfileWrittenWithTargetTemplateYAML", Code: "A021"}
}
