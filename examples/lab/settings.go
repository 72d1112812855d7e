package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/deepstep-go/deepstep/internal/modelspec"
	"github.com/deepstep-go/deepstep/tool/tavily"
)

const (
	direct  = "ollama"
	bridged = "ollabridge"

	modelVar, backendVar, windowVar = "DEEP_AGENT_MODEL", "DEEP_AGENT_BACKEND", "DEEP_AGENT_WINDOW"

	defaultModel  = "qwen3:8b"
	defaultWindow = 24_576
	// leastWindow leaves room to work beside the tools' descriptions.
	leastWindow = 2048
)

// settings are the lab's own. The libraries read addresses and keys from the environment.
type settings struct {
	backend, model string
	// usualModel is the one in .env, which MODEL= replaces for one run.
	usualModel string
	window     int
	question   string
	tavily     tavily.Config
}

// load reads .env and the environment. A modelName that is not empty wins over both.
func (s *settings) load(modelName string) (err error) {
	if err := loadEnvFile(".env"); err != nil {
		return err
	}
	s.backend = strings.ToLower(cmp.Or(env(backendVar), direct))
	if s.backend != direct && s.backend != bridged {
		return fmt.Errorf("%s is %q: set it to %s or %s", backendVar, env(backendVar), direct, bridged)
	}

	s.window, err = strconv.Atoi(strings.ReplaceAll(cmp.Or(env(windowVar), strconv.Itoa(defaultWindow)), ",", ""))
	if err != nil || s.window < leastWindow {
		return fmt.Errorf("%s is %q: set it to a number of tokens, %d or more, such as %d", windowVar, env(windowVar), leastWindow, defaultWindow)
	}

	s.usualModel = cmp.Or(env(modelVar), defaultModel)
	s.model = cmp.Or(strings.TrimSpace(modelName), s.usualModel)
	switch provider, rest := modelspec.Split(s.model); {
	case provider == direct, provider == bridged:
		s.backend, s.model = provider, rest
	case slices.Contains(modelspec.Providers, provider):
		return fmt.Errorf("the labs run on Ollama, so name a model such as %s; for %s, use `bin/deepstep run --model`", defaultModel, provider)
	}
	if s.model == "" {
		return fmt.Errorf("the model has no name: write one such as %s", defaultModel)
	}
	return nil
}

func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// loadEnvFile adds a file's variables to the environment, except those already there.
func loadEnvFile(path string) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(data))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) // or a comment would run past a lone CR
	values, ok := parseEnv(text)
	if !ok {
		// The parser's own error would quote the rest of the file, keys and all.
		line := 1 + slices.IndexFunc(strings.Split(text, "\n"), func(line string) bool { _, ok := parseEnv(line); return !ok })
		return fmt.Errorf("%s, line %d: write NAME=VALUE and close any quote, or start the line with #", path, line)
	}
	for _, written := range slices.Sorted(maps.Keys(values)) {
		name := strings.ToUpper(written)
		if strings.HasPrefix(name, "DEEP_AGENT_") && !slices.Contains([]string{modelVar, backendVar, windowVar}, name) {
			return fmt.Errorf("%s sets %s, which no lab reads: use %s, %s or %s", path, written, modelVar, backendVar, windowVar)
		}
		if _, set := os.LookupEnv(name); !set && values[written] != "" {
			if err := os.Setenv(name, values[written]); err != nil {
				return fmt.Errorf("%s: %s: %w", path, written, err)
			}
		}
	}
	return nil
}

// comment follows a value without quotes. The parser would take it for the value if
// there is none, and keep its start if it has a second #.
var comment = regexp.MustCompile(`(?m)^([^#'"\n]*=[^#'"\n]*)[ \t]#.*`)

// parseEnv ends the text with a newline, or a last line with no = would pass.
func parseEnv(text string) (values map[string]string, ok bool) {
	values, err := godotenv.Unmarshal(comment.ReplaceAllString(text, "$1") + "\n")
	for name := range values {
		if strings.ContainsAny(name, " \t") { // as after Windows' "set"
			return nil, false
		}
	}
	return values, err == nil
}
