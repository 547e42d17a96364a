package pyworker

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

const (
	// mark starts each line that the worker means for us.
	mark = "\x00tenon\x00"
	// maxLineBytes is the most of one printed line that is held before it is passed on.
	maxLineBytes = 1 << 20
	// lastWordsTimeout bounds the wait for a dead worker's output, whose pipe a process that it started may hold.
	lastWordsTimeout = time.Second
)

// message is a question from the worker, or the end of its job.
type message struct {
	Run    string `json:"run"`
	Export string `json:"export"`
	File   string `json:"file"`

	Query   string `json:"query"`
	Verdict bool   `json:"verdict"`
	Error   string `json:"error"`
	Hint    string `json:"hint"`
	Line    int32  `json:"line"`
}

// worker is one Python process, for one job at a time.
type worker struct {
	command *exec.Cmd
	folder  string
	input   io.WriteCloser
	// messages and printed each get one item when the worker stops to wait for us.
	messages chan message
	printed  chan struct{}
	// exited is closed when the process has ended and its output has been read.
	exited chan struct{}
	killed sync.Once

	mu sync.Mutex
	// notify is nil between jobs.
	notify func(string)
}

func start(ctx context.Context, python, folder, base string, notify func(string)) (*worker, error) {
	// With -u, what is printed arrives at once and in order.
	command := exec.Command(python, "-u", filepath.Join(folder, "python", "tenon_worker.py"))
	w := &worker{
		command: command, folder: folder, notify: notify,
		messages: make(chan message, 1), printed: make(chan struct{}, 1), exited: make(chan struct{}),
	}
	// Models read the variables that tenon was started with, as they do under dbt.
	command.Env = append(os.Environ(), "PYTHONIOENCODING=utf-8:backslashreplace")
	command.Dir, command.WaitDelay = base, lastWordsTimeout
	inOwnGroup(command)
	stdout, stdoutEnd := io.Pipe()
	stderr, stderrEnd := io.Pipe()
	command.Stdout, command.Stderr = stdoutEnd, stderrEnd
	var err error
	if w.input, err = command.StdinPipe(); err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, sdk.ConfigErrorf("python", "cannot start %s: %v", python, err).WithHint(choiceHint)
	}
	var readers sync.WaitGroup
	readers.Go(func() { w.readMessages(stdout) })
	readers.Go(func() { w.readOutput(stderr) })
	go func() {
		// How it ended is read from ProcessState.
		_ = errors.Join(command.Wait(), stdoutEnd.Close(), stderrEnd.Close())
		readers.Wait()
		close(w.exited)
	}()
	if _, err := w.receive(ctx); err != nil {
		if ctx.Err() == nil {
			err = sdk.ConfigErrorf("python", "%s ended as it started (%s)", python, command.ProcessState).WithHint(choiceHint)
		}
		return nil, err
	}
	return w, nil
}

func (w *worker) readMessages(stdout io.Reader) {
	reader := bufio.NewReader(stdout)
	for {
		line, err := reader.ReadBytes('\n')
		// A wrapper script or a site hook may print before the worker takes the stream over.
		printed, payload, marked := bytes.Cut(line, []byte(mark))
		w.print(printed)
		var m message
		if marked && json.Unmarshal(payload, &m) == nil {
			select {
			case w.messages <- m:
			default:
			}
		}
		if err != nil {
			return
		}
	}
}

func (w *worker) readOutput(stderr io.Reader) {
	reader := bufio.NewReaderSize(stderr, maxLineBytes)
	for {
		line, err := reader.ReadSlice('\n')
		printed, _, marked := bytes.Cut(line, []byte(mark))
		w.print(printed)
		if marked {
			select {
			case w.printed <- struct{}{}:
			default:
			}
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

func (w *worker) print(line []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if line = bytes.TrimRight(line, "\r\n"); len(line) > 0 && w.notify != nil {
		w.notify(string(line))
	}
}

func (w *worker) printTo(notify func(string)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.notify = notify
}

// run answers the job's questions until it ends.
func (w *worker) run(ctx context.Context, j *job, warehouse Warehouse, notify func(string), output *Output) error {
	w.printTo(notify)
	defer w.printTo(nil)
	for reply := any(j); ; {
		// If the worker is gone, receive says how it ended.
		if err := json.NewEncoder(w.input).Encode(reply); err != nil {
			w.kill()
		}
		m, err := w.receive(ctx)
		switch {
		case err != nil:
			return err
		case m.Run != "":
			reply = answer(warehouse.Run(ctx, m.Run))
		case m.Export != "":
			reply = answer(warehouse.Export(ctx, m.Export, m.File))
		default:
			return w.finish(ctx, m, output)
		}
	}
}

// answer is given to the worker as JSON, which not every cell can be.
func answer[T any](value T, err error) any {
	if err == nil {
		var encoded json.RawMessage
		if encoded, err = json.Marshal(value); err == nil {
			return map[string]any{"value": encoded}
		}
	}
	failure := sdk.FailureOf(err)
	return map[string]any{"error": failure.GetMessage(), "code": failure.GetCode()}
}

func (w *worker) finish(ctx context.Context, end message, output *Output) error {
	select {
	case <-w.printed:
	case <-w.exited:
	case <-ctx.Done():
		w.kill()
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if end.Query == "" {
		return &sdk.Error{Failure: &pb.Failure{Kind: pb.FailureKind_FAILURE_KIND_CODE, Message: end.Error, Hint: end.Hint, Line: end.Line}}
	}
	output.Query, output.Verdict = end.Query, end.Verdict
	return nil
}

func (w *worker) receive(ctx context.Context) (message, error) {
	select {
	case m := <-w.messages:
		return m, nil
	case <-ctx.Done():
		w.kill()
		return message{}, ctx.Err()
	case <-w.exited:
		w.kill()
		return message{}, sdk.Errorf(pb.FailureKind_FAILURE_KIND_CODE, "Python ended before the model did (%s)", w.command.ProcessState).
			WithHint("look at what it printed; a system that is out of memory kills a process without a word")
	}
}

func (w *worker) alive() bool {
	select {
	case <-w.exited:
		return false
	default:
		return true
	}
}

// kill ends the worker and the processes that it started, and waits for it.
func (w *worker) kill() {
	w.killed.Do(func() { killGroup(w.command.Process) })
	<-w.exited
}
