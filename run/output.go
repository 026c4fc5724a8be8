package run

import (
	"os"
	"sync"
)

// earlyOutput is how many bytes of a task's output wait for the run's folder.
const earlyOutput = 1 << 20

// A taskOutput appends what an outside task prints to task.log, which it
// creates if there is any. A failure to keep it does not stop the training.
type taskOutput struct {
	mu     sync.Mutex
	early  []byte
	folder *folder
	file   *os.File
}

func (o *taskOutput) Write(text []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.folder != nil:
		o.append(text)
	case len(o.early) < earlyOutput:
		o.early = append(o.early, text...)
	}
	return len(text), nil
}

func (o *taskOutput) attach(f *folder) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.folder = f; len(o.early) > 0 {
		o.append(o.early)
		o.early = nil
	}
}

func (o *taskOutput) append(text []byte) {
	if o.file == nil {
		o.file, _ = o.folder.OpenFile(outputFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o666)
	}
	_, _ = o.file.Write(text)
}

func (o *taskOutput) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.file.Close()
	o.folder, o.file = nil, nil
}
