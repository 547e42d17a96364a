package sqladapter

import "tenon/sdk/adapterv1"

// Capabilities gives those that the standard operations provide from a Dialect's
// required fields alone, and then the others.
func Capabilities(others ...adapterv1.Capability) []adapterv1.Capability {
	return append([]adapterv1.Capability{
		adapterv1.Capability_CAPABILITY_VIEWS, adapterv1.Capability_CAPABILITY_SCHEMAS,
		adapterv1.Capability_CAPABILITY_RELATION_EDITS, adapterv1.Capability_CAPABILITY_DESCRIBE_QUERY,
		adapterv1.Capability_CAPABILITY_INCREMENTAL, adapterv1.Capability_CAPABILITY_ALTER_COLUMNS,
		adapterv1.Capability_CAPABILITY_SNAPSHOTS, adapterv1.Capability_CAPABILITY_COMMENTS,
		adapterv1.Capability_CAPABILITY_CONTRACTS, adapterv1.Capability_CAPABILITY_RENDER,
	}, others...)
}

// Strategies names the incremental strategies that the standard Fold has.
func Strategies() []string { return []string{"append", "delete+insert", "merge", "microbatch"} }

// AllEnforced describes a warehouse that enforces each constraint that Plan.TableElements writes.
func AllEnforced() map[string]adapterv1.Enforcement {
	const enforced = adapterv1.Enforcement_ENFORCEMENT_ENFORCED
	return map[string]adapterv1.Enforcement{
		"not_null": enforced, "unique": enforced, "primary_key": enforced, "foreign_key": enforced, "check": enforced,
	}
}
