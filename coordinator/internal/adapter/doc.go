// Package adapter is the coordinator's end of the adapter protocol.
//
// Start finds and launches a Plugin. Its Open turns a profile into a Target,
// which owns the relation Cache and hands out Sessions. A Session queues
// operations, sends them in batches on one connection, logs their SQL and keeps
// the cache current. A plugin's Failure comes back as a diagnostic, from which
// FailureOf recovers it. ToValue and FromValue carry Jinja's values across.
package adapter
