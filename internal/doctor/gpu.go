package doctor

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

const (
	mib = 1 << 20
	gib = 1 << 30
)

// vram is the memory of this machine's GPUs together, in bytes.
type vram struct {
	cards       int
	total, free int64
}

func findGPUs(ctx context.Context) (v vram, _ Check) {
	out, err := within(ctx, lookLimit, func(ctx context.Context) ([]byte, error) {
		cmd := exec.CommandContext(ctx, "nvidia-smi", "--query-gpu=memory.total,memory.free,name", "--format=csv,noheader,nounits")
		cmd.WaitDelay = time.Second
		return cmd.CombinedOutput()
	})
	said, _, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return v, warned("no NVIDIA GPU was found, since nvidia-smi is not in PATH").
			so("if there is one, install its driver; without a GPU that Ollama can use, choose a small model")
	case err != nil:
		return v, warned("nvidia-smi failed (%v): %.200s", err, said).so("reinstall the NVIDIA driver, or restart the machine if it was just updated")
	}
	var cards []string
	for line := range strings.Lines(string(out)) {
		fields := strings.SplitN(line, ",", 3)
		if len(fields) < 3 {
			continue
		}
		total, errTotal := strconv.ParseInt(strings.TrimSpace(fields[0]), 10, 32)
		free, errFree := strconv.ParseInt(strings.TrimSpace(fields[1]), 10, 32)
		if errTotal == nil && errFree == nil { // a GPU on shared memory says [N/A]
			v = vram{v.cards + 1, v.total + total*mib, v.free + free*mib}
			cards = append(cards, fmt.Sprintf("%s with %s free of %s", strings.TrimSpace(fields[2]), size(free*mib), size(total*mib)))
		}
	}
	if v.cards == 0 {
		return v, warned("nvidia-smi tells of no GPU's memory: %.200q", said).so("go by the offload check, which shows where the model lands")
	}
	return v, passed("%s", strings.Join(cards, "; "))
}

func size(bytes int64) string {
	if bytes < gib {
		return fmt.Sprintf("%.0f MiB", float64(bytes)/mib)
	}
	return fmt.Sprintf("%.1f GiB", float64(bytes)/gib)
}
