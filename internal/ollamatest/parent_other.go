//go:build !linux

package ollamatest

import "os/exec"

// stopWithParent does nothing: only Linux signals a child when its parent dies.
func stopWithParent(*exec.Cmd) {}
