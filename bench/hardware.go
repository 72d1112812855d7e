package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
)

// hardware describes the machine and its language runtimes in one line.
func hardware() string {
	parts := []string{processor(), fmt.Sprintf("%d cores", runtime.NumCPU()), runtime.GOOS + "/" + runtime.GOARCH, runtime.Version()}
	if version := printed("python3", "--version"); version != "" {
		parts = append(parts, version)
	}
	if version := printed("node", "--version"); version != "" {
		parts = append(parts, "Node.js "+version)
	}
	return "Measured on " + strings.Join(parts, ", ") + "."
}

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if match := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); match != nil {
		return string(match[1])
	}
	if name := printed("sysctl", "-n", "machdep.cpu.brand_string"); name != "" {
		return name
	}
	return "an unnamed processor"
}

// printed returns a command's output, which is empty if there is no such command.
func printed(name string, args ...string) string {
	output, _ := exec.Command(name, args...).Output()
	return strings.TrimSpace(string(output))
}
