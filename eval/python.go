package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
)

// startPython starts the Python contestant, which answers each line of JSON with
// another. One process serves every task, so that its imports are not timed.
func startPython(ctx context.Context, interpreter, ollamaModel string, window int) (_ contestant, stop func(), _ error) {
	cmd := exec.CommandContext(ctx, interpreter, "eval/python/contestant.py", ollamaModel, strconv.Itoa(window))
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	if err != nil {
		return contestant{}, nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return contestant{}, nil, err
	}
	if err := cmd.Start(); err != nil {
		return contestant{}, nil, fmt.Errorf("start Python: %w; `make eval` installs it", err)
	}
	stop = func() {
		in.Close()
		_ = cmd.Wait() // A failure has shown already, as a missing answer.
	}

	answers := json.NewDecoder(out)
	if err := answers.Decode(new(string)); err != nil {
		stop()
		return contestant{}, nil, pythonError(err)
	}
	return contestant{"python", func(_ context.Context, j job) (result outcome, err error) {
		if err = json.NewEncoder(in).Encode(j); err == nil {
			err = answers.Decode(&result)
		}
		return result, pythonError(err)
	}}, stop, nil
}

func pythonError(err error) error {
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("the Python contestant ended early; see its output above: %w", err)
	}
	return err
}
