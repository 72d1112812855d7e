package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// ticksPerSecond is Linux's USER_HZ.
const ticksPerSecond = 100

// cpuSeconds returns the processor time that a Linux process and its children have
// used. Ollama runs each model in a child. Without a process it returns zero.
func cpuSeconds(pid int) (float64, error) {
	if pid == 0 {
		return 0, nil
	}
	ticks, found := 0, false
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		stat, err := os.ReadFile(path)
		if err != nil {
			continue // It has ended.
		}
		// After the name come the state, the parent, nine more fields and four times.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		itself := path == fmt.Sprintf("/proc/%d/stat", pid)
		if len(fields) < 15 || !itself && fields[1] != strconv.Itoa(pid) {
			continue
		}
		found = found || itself
		for _, field := range fields[11:15] {
			n, _ := strconv.Atoi(field)
			ticks += n
		}
	}
	if !found {
		return 0, fmt.Errorf("there is no process %d in /proc: give -server-pid the id of `ollama serve` on Linux, or leave it out", pid)
	}
	return float64(ticks) / ticksPerSecond, nil
}
