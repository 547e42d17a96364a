// Package e2e tests the built programs together, as a user runs them. The cases
// are the scripts under testdata; script_test.go describes their commands.
package e2e
