package adapter

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/invocation"
	"tenon/sdk"
	"tenon/sdk/adapterv1"
)

const (
	// startTimeout bounds the wait for a plugin's handshake and description.
	startTimeout = 20 * time.Second
	// stopTimeout bounds the wait for a plugin to cancel its queries and exit.
	stopTimeout = 5 * time.Second
	// lastWordsTimeout bounds the wait for a crashed plugin's error output.
	lastWordsTimeout = 500 * time.Millisecond
	// keptOutputBytes is how much of a plugin's error output a crash report shows.
	keptOutputBytes = 2000
	// maxSocketDirBytes leaves room for the socket's name in the system's limit of about 100 bytes.
	maxSocketDirBytes = 60
)

// process is a running plugin binary.
type process struct {
	command *exec.Cmd
	client  *plugin.Client
	service adapterv1.AdapterServiceClient
	stderr  tail
}

func launch(ctx context.Context, inv *invocation.Invocation, path string) (*process, error) {
	// Only this user can enter the folder, and it is gone once the one
	// connection is made, so the socket needs no TLS and is never left behind.
	socketDir, err := os.MkdirTemp(socketParent(), "tenon")
	if err != nil {
		return nil, diag.New(diag.Runtime, diag.Pos{}, "cannot make a socket for %s: %w", path, err).
			WithHint("set TMPDIR to a folder that you can write to")
	}
	defer os.RemoveAll(socketDir)

	p := &process{command: exec.Command(path)}
	p.command.Dir = inv.Dir
	p.command.SysProcAttr = processAttributes()
	for name, value := range inv.Env {
		p.command.Env = append(p.command.Env, name+"="+value)
	}
	p.command.Env = append(p.command.Env, plugin.EnvUnixSocketDir+"="+socketDir)

	config := sdk.ClientConfig()
	config.Cmd = p.command
	config.SkipHostEnv = true
	config.Logger = hclog.NewNullLogger()
	config.Stderr, config.SyncStderr = &p.stderr, &p.stderr
	config.StartTimeout = startTimeout
	config.GRPCDialOptions = append(config.GRPCDialOptions, grpc.WithIdleTimeout(0))
	p.client = plugin.NewClient(config)
	if err = p.connect(); err != nil {
		p.stop()
		return nil, p.startFailure(err)
	}
	if err = ctx.Err(); err != nil {
		p.stop()
		return nil, canceled(err)
	}
	return p, nil
}

func (p *process) connect() error {
	protocol, err := p.client.Client()
	if err != nil {
		return err
	}
	dispensed, err := protocol.Dispense(sdk.PluginName)
	if err != nil {
		return err
	}
	p.service = dispensed.(adapterv1.AdapterServiceClient)
	return nil
}

func socketParent() string {
	if directory := os.TempDir(); len(directory) <= maxSocketDirBytes {
		return directory
	}
	return "/tmp"
}

func (p *process) startFailure(err error) error {
	// go-plugin gives the plugin's version only inside its message.
	if _, rest, mismatch := strings.Cut(err.Error(), "Plugin version: "); mismatch {
		version, _, _ := strings.Cut(rest, ",")
		return diag.New(diag.Runtime, diag.Pos{}, "%s speaks version %s of the adapter protocol, and tenon %s speaks version %d",
			p.command.Path, version, invocation.Version, sdk.ProtocolVersion).
			WithHint("install releases of tenon and of the adapter that belong together")
	}
	cause, _, _ := strings.Cut(err.Error(), "\n")
	if said, garbled := strings.CutPrefix(cause, "Unrecognized remote plugin message:"); garbled {
		cause = "it gave no handshake"
		if said = strings.TrimSpace(said); said != "" {
			cause = fmt.Sprintf("it printed %q in place of a handshake", said)
		}
	}
	return diag.New(diag.Runtime, diag.Pos{}, "the adapter %s did not start: %s%s", p.command.Path, cause, p.stderr.report()).
		WithHint("check that the file is a tenon adapter built for this system")
}

// lastWords describes how a plugin that stopped answering ended.
func (p *process) lastWords() string {
	for deadline := time.Now().Add(lastWordsTimeout); !p.client.Exited(); time.Sleep(lastWordsTimeout / 100) {
		if time.Now().After(deadline) {
			return p.stderr.report()
		}
	}
	return fmt.Sprintf(" (%s)%s", p.command.ProcessState, p.stderr.report())
}

// stop asks the plugin to exit, and kills it if it will not.
func (p *process) stop() {
	if p.command.Process == nil {
		return
	}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		p.client.Kill()
	}()
	select {
	case <-stopped:
	case <-time.After(stopTimeout):
		_ = p.command.Process.Kill()
	}
}

// tail keeps a plugin's latest error output, or the start of a Go panic, which says the most.
type tail struct {
	mu       sync.Mutex
	text     []byte
	panicked bool
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if line := string(data); !t.panicked && (strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")) {
		t.text, t.panicked = nil, true
	}
	t.text = append(t.text, data...)
	if excess := len(t.text) - keptOutputBytes; excess > 0 && t.panicked {
		t.text = t.text[:keptOutputBytes]
	} else if excess > 0 {
		t.text = t.text[excess:]
	}
	return len(data), nil
}

func (t *tail) report() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimSpace(strings.ToValidUTF8(string(t.text), ""))
	if text == "" {
		return ""
	}
	return "; it wrote:\n    " + strings.ReplaceAll(text, "\n", "\n    ")
}
