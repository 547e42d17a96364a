package sdk

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"tenon/sdk/adapterv1"
)

const (
	// parentCheckInterval is how often a plugin looks whether its host is alive.
	parentCheckInterval = 200 * time.Millisecond
	// shutdownGrace is how long running statements get to be canceled on exit.
	shutdownGrace = 5 * time.Second
)

// Serve runs the adapter as a plugin until its host stops it or dies. Running
// statements are canceled and targets are closed before the process ends.
func Serve(adapter Adapter) {
	service := NewService(adapter)
	ServeService(AdapterKind, &adapterv1.AdapterService_ServiceDesc, service, service.Shutdown)
}

// ServeService runs any plugin's gRPC service until its host stops it or dies,
// and calls shutdown, perhaps twice, before the process ends.
func ServeService(kind Kind, description *grpc.ServiceDesc, service any, shutdown func()) {
	stop := func() {
		time.AfterFunc(shutdownGrace, func() { os.Exit(1) })
		shutdown()
	}
	// A write to a dead host's pipe must not kill us before we have cleaned up.
	signal.Ignore(syscall.SIGPIPE)
	parent := os.Getppid()
	go func() {
		awaitEnd(parent)
		stop()
		os.Exit(1)
	}()
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: kind.Handshake(),
		Plugins:         Plugins(description, service),
		GRPCServer:      NewGRPCServer,
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Error, JSONFormat: true}),
	})
	stop()
}

// awaitEnd returns when the process is told to end or has lost its parent.
// Ctrl-C is left to the host, which cancels its sessions.
func awaitEnd(parent int) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	ticks := time.Tick(parentCheckInterval)
	for os.Getppid() == parent {
		select {
		case <-signals:
			return
		case <-ticks:
		}
	}
}
