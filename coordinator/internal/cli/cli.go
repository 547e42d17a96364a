// Package cli is the command line: it hands the process's arguments, environment
// and terminal to the engine.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"strings"
	"syscall"

	"tenon/coordinator/internal/completion"
	"tenon/coordinator/internal/console"
	"tenon/coordinator/internal/engine"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/invocation"
	"tenon/coordinator/internal/logging"
	"tenon/coordinator/internal/options"
)

// Main runs the command that the process was started with and returns its exit code.
func Main() int {
	env := environment()
	if len(os.Args) > 2 && os.Args[1] == completion.Request {
		completion.Answer(context.Background(), os.Stdout, os.Args[2:], env)
		return engine.ExitOK
	}
	line, err := options.Parse(os.Args[1:], env)
	switch {
	case err != nil:
		return refuse(err)
	case line.Version:
		// dbt's version comes first, because orchestrators take the first that they find.
		fmt.Printf("dbt-core %s, as implemented by tenon %s\n", invocation.DbtVersion, invocation.Version)
		return engine.ExitOK
	case line.Help:
		fmt.Print(line.HelpText())
		return engine.ExitOK
	case line.Command.Which == "completion":
		script, err := completion.Script(line.Text("shell"))
		if err != nil {
			return refuse(err)
		}
		fmt.Print(script)
		return engine.ExitOK
	}
	dir, err := os.Getwd()
	if err != nil {
		return refuse(fmt.Errorf("cannot tell the working directory: %w", err))
	}
	stopProfile, err := startProfile(line.Text("record_timing_info"))
	if err != nil {
		return refuse(err)
	}
	defer stopProfile()
	tuneCollector(env)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// After the first signal a second has its usual effect, for a user who will not wait.
	context.AfterFunc(ctx, stop)
	// A reader that leaves, such as `head`, must not kill a build halfway.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	var screen console.Sink
	defer func() { screen.Flush() }()
	return engine.Run(ctx, engine.Request{
		Line: line, Args: os.Args[1:], Env: env, Dir: dir,
		Prompter: newPrompter(ctx, func() { screen.Flush() }),
		Console: func(settings logging.Settings) events.Sink {
			screen = console.New(os.Stdout, env, settings)
			return screen
		},
	})
}

func refuse(err error) int {
	fmt.Fprintln(os.Stderr, "tenon:", err)
	return engine.ExitRefused
}

func environment() map[string]string {
	pairs := os.Environ()
	env := make(map[string]string, len(pairs))
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}

func startProfile(path string) (stop func(), err error) {
	if path == "" {
		return func() {}, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, fmt.Errorf("--record-timing-info: %w", err)
	}
	return func() {
		pprof.StopCPUProfile()
		file.Close()
	}, pprof.StartCPUProfile(file)
}
