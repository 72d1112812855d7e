package tty

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

// Compose lets the user change text in their own editor, as a file with that extension.
func (e *Editor) Compose(text, extension string) (string, error) {
	file, err := os.CreateTemp("", "deepstep-*"+extension)
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	if _, err := file.WriteString(text); errors.Join(err, file.Close()) != nil {
		return "", fmt.Errorf("cannot write %s: free some space there", file.Name())
	}
	fallback := "vi"
	if runtime.GOOS == "windows" {
		fallback = "notepad"
	}
	words := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("VISUAL")), strings.TrimSpace(os.Getenv("EDITOR")), fallback))
	editor := exec.Command(words[0], append(words[1:], file.Name())...)
	editor.Stdin, editor.Stdout, editor.Stderr = e.in, e.out, e.out
	if err := editor.Run(); err != nil {
		return "", fmt.Errorf("the editor %s failed (%w): check VISUAL and EDITOR", words[0], err)
	}
	data, err := os.ReadFile(file.Name())
	if strings.HasSuffix(text, "\n") {
		return string(data), err
	}
	// Editors end the last line, which would change text that is to be found or inserted.
	return strings.TrimSuffix(strings.TrimSuffix(string(data), "\n"), "\r"), err
}
