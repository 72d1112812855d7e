//go:build !unix

package mcp

import "os/exec"

// leadGroup does nothing where there are no process groups: only the child is killed.
func leadGroup(*exec.Cmd) (kill func()) { return func() {} }
