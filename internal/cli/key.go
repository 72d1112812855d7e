package cli

import (
	"encoding/hex"
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/deepstep-go/deepstep/checkpoint"
)

// keyVariable holds the key if no file does. No flag takes the key itself, since
// other users can read a process's arguments.
const keyVariable = "DEEPSTEP_KEY"

// readKey returns nil if there is no key. Its errors never quote one.
func readKey(file string) ([]byte, error) {
	text, set := os.LookupEnv(keyVariable)
	source := keyVariable
	if file != "" {
		data, err := os.ReadFile(file)
		if err == nil {
			// Notepad may add a byte order mark, and PowerShell's > may write UTF-16.
			data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the key (%w): check --key-file", err)
		}
		text, source = string(data), file
	} else if !set {
		return nil, nil
	}
	// An empty variable is refused too: whoever set it meant to encrypt.
	key, err := hex.DecodeString(strings.TrimSpace(text))
	if err != nil || len(key) != checkpoint.KeySize {
		return nil, fmt.Errorf("%s does not hold a key of %d hex digits: give the one that wrote your threads, or make a first one with `openssl rand -hex %d`", source, 2*checkpoint.KeySize, checkpoint.KeySize)
	}
	return key, nil
}
