//go:build !linux

package process

import "os"

func send(pipe *os.File, request []byte) { _, _ = pipe.Write(request) }

func receive(pipe *os.File, dst []byte) (int, error) { return pipe.Read(dst) }
