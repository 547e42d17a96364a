// Package completion completes command lines. Each shell's script hands the words
// so far to `tenon __complete`, so that none needs renewing when options change.
package completion

import (
	"bufio"
	"context"
	"embed"
	"fmt"
	"io"
	"strings"

	"tenon/coordinator/internal/options"
	"tenon/coordinator/internal/selector"
)

// Request is the first argument with which the scripts call the program.
const Request = "__complete"

var shells = []string{"bash", "zsh", "fish"}

//go:embed tenon.*
var scripts embed.FS

// Script returns what makes a shell complete tenon's command lines.
func Script(shell string) (string, error) {
	script, err := scripts.ReadFile("tenon." + shell)
	if err != nil {
		return "", fmt.Errorf("`completion` takes the name of a shell: %s", strings.Join(shells, ", "))
	}
	return string(script), nil
}

// Answer completes the last of the words, which may be empty. It writes "files",
// "folders", or "words" and then a line for each word, with its help after a tab.
func Answer(ctx context.Context, out io.Writer, words []string, env map[string]string) {
	buffer := bufio.NewWriter(out)
	defer buffer.Flush()
	finished, word := words[:len(words)-1:len(words)-1], words[len(words)-1]
	// The start of the word may be settled already: an option's name, or a selector's earlier terms.
	settled := 0
	if option, _, attached := strings.Cut(word, "="); attached && strings.HasPrefix(word, "-") {
		finished, settled = append(finished, option), len(option)+1
	}
	next := options.After(finished, settled == 0 && strings.HasPrefix(word, "-"))
	here := workplace{ctx: ctx, line: next.Line, env: env}
	var names []string
	switch {
	case next.Placeholder == "DIR":
		fmt.Fprintln(buffer, "folders")
		return
	case next.Placeholder == "FILE" || next.Value == "binary":
		fmt.Fprintln(buffer, "files")
		return
	case next.Placeholder == "SELECTOR":
		settled = max(settled, strings.LastIndexAny(word, ", +@")+1)
		names = here.selectable(word[settled:])
	case next.Value == "selector":
		names = here.selectors()
	case next.Value == "target" || next.Value == "profile":
		names = here.profileNames(next.Value == "target")
	case next.Value == "shell":
		names = shells
	}
	for _, name := range names {
		next.Choices = append(next.Choices, options.Choice{Word: name})
	}
	fmt.Fprintln(buffer, "words")
	for _, choice := range next.Choices {
		if strings.HasPrefix(choice.Word, word[settled:]) && isPlain(choice.Word) {
			fmt.Fprintln(buffer, strings.TrimSuffix(word[:settled]+choice.Word+"\t"+choice.Help, "\t"))
		}
	}
}

// selectable lists the nodes' names and, once a word is begun, the methods.
func (w workplace) selectable(begun string) []string {
	names := w.nodeNames()
	for _, method := range selector.Methods() {
		if begun != "" {
			names = append(names, method+":")
		}
	}
	return names
}
