package parse

import (
	"slices"
	"strings"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// mergeRule is how a config key's value joins the one from a layer below.
type mergeRule uint8

const (
	replace mergeRule = iota
	mergeLists
	mergeMaps
	// mergeHooks is mergeLists for items that may be SQL, JSON text or a mapping.
	mergeHooks
	// mergeGrants replaces each privilege's list, or adds to it if the privilege starts with "+".
	mergeGrants
	// mergeSwitch is mergeMaps, with a boolean standing for {enabled: ...}.
	mergeSwitch
	// mergeBuildAfter replaces, and takes a value without `build_after` as null.
	mergeBuildAfter
)

// apply returns the joined value; old may be nil. A value of the wrong type is
// kept, for the check of the whole config to find.
func (rule mergeRule) apply(old, given *yaml.Node) *yaml.Node {
	switch rule {
	case mergeLists:
		return listOf(given.Pos, slices.Concat(items(old), items(given)))
	case mergeHooks:
		hooks := slices.Clone(items(old))
		for _, hook := range items(given) {
			hooks = append(hooks, hookMapping(hook))
		}
		return listOf(given.Pos, hooks)
	case mergeSwitch:
		if kindOf(given) == isBool {
			given = treeOf(py.DictOf("enabled", given.Scalar), given.Pos)
		}
		return mergeMaps.apply(old, given)
	case mergeMaps, mergeGrants:
		switch {
		case old != nil && !old.IsMapping():
			return old
		case !given.IsMapping():
			return given
		case rule == mergeGrants:
			return joinGrants(old, given)
		}
		return overlay(old, given)
	case mergeBuildAfter:
		if given.Entry("build_after") == nil {
			return treeOf(nil, given.Pos)
		}
	default:
	}
	return given
}

// hookMapping returns a hook that is given as text in its long form. The
// built-in macros before_begin and after_commit give theirs as JSON.
func hookMapping(hook *yaml.Node) *yaml.Node {
	sql, isText := hook.Str()
	if !isText {
		return hook
	}
	if value, err := py.ParseJSON(sql); err == nil {
		if _, isDict := value.(*py.Dict); isDict {
			return treeOf(value, hook.Pos)
		}
	}
	long := mappingLike(&yaml.Node{Pos: hook.Pos})
	put(long, "sql", hook)
	return long
}

func joinGrants(old, given *yaml.Node) *yaml.Node {
	grants := mappingLike(old)
	for _, entry := range given.Entries {
		privilege := strings.TrimLeft(entry.Name, "+")
		grantees := items(entry.Value)
		if privilege != entry.Name {
			grantees = slices.Concat(items(grants.Get(privilege)), grantees)
		}
		put(grants, privilege, listOf(entry.Value.Pos, grantees))
	}
	return grants
}

// hookKey returns a config key with the hooks in the spelling that the manifest has.
func hookKey(key string) string {
	switch key {
	case "pre_hook":
		return "pre-hook"
	case "post_hook":
		return "post-hook"
	}
	return key
}
