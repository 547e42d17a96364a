// Package sdk is what a tenon adapter is written with.
//
// A plugin's main function calls Serve with an Adapter. The Adapter describes
// the warehouse and opens a Target for a profile; a Target makes Sessions; a
// Session runs each Batch of operations. Renderer, Caller and SecretKeeper are
// a Target's optional abilities. A warehouse that speaks SQL gets its Session
// and Renderer from package sqladapter.
//
// DecodeProfile and DecodeConfig fill structs from a project's settings, and
// ProfileKeys and ConfigKeys describe the same structs. RowsBuilder and Cell
// write and read rows; ValueOf and GoValue convert single values. An Error
// carries a failure to the user.
//
// Package host finds and starts plugins, and package catalog is for the lake's
// catalog plugins.
package sdk
