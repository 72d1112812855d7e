package skills

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxFrontMatterKiB = 64

// split parts a file into its front matter and its body. The front matter starts
// with a blank line for each line before it, so that errors give the file's lines.
func split(text string) (front, body string, _ error) {
	var lines strings.Builder
	var indent string
	opened, read := false, 0
	for line := range strings.Lines(text) {
		if read += len(line); read > maxFrontMatterKiB<<10 {
			return "", "", fmt.Errorf("its front matter does not end within %d KiB: close it with a line of ---", maxFrontMatterKiB)
		}
		bare := strings.TrimSpace(line)
		rule := len(bare) >= 3 && strings.Trim(bare, "-") == ""
		switch {
		case !opened && bare != "" && !rule:
			return "", "", errNoFrontMatter
		case !opened:
			opened, indent, line = rule, indentOf(line), "\n"
		case (rule || bare == "...") && len(indentOf(line)) <= len(indent):
			return lines.String(), text[read:], nil
		}
		lines.WriteString(line)
	}
	if !opened {
		return "", "", errNoFrontMatter
	}
	return "", "", errors.New("its front matter never ends: close it with a line of ---")
}

var errNoFrontMatter = errors.New("it has no front matter: start it with the lines ---, name: ..., description: ... and ---")

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// fields returns the keys and values of front matter, in turn. What is not YAML gets
// a second reading, as its author would have meant it.
func fields(front string) ([]*yaml.Node, error) {
	nodes, err := mapping(front)
	if err != nil {
		nodes, err = mapping(mend(front))
	}
	if err != nil {
		return nil, fmt.Errorf("its front matter is not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	return nodes, nil
}

func mapping(text string) ([]*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
		return nil, err
	}
	root := document.Content[0]
	if root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("line %d: write one key: value to a line", root.Line)
	}
	return root.Content, nil
}

var keyLine = regexp.MustCompile(`^([A-Za-z][\w-]*)[ \t]*:(.*)`)

// mend forgives tabs, no-break spaces, a missing space after a key, and prose that
// needed quotes. It keeps every key on its line.
func mend(front string) string {
	var mended, entry strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(front, "\u00a0", " ")) {
		indent := indentOf(line)
		line = strings.ReplaceAll(indent, "\t", "  ") + line[len(indent):]
		if match := keyLine.FindStringSubmatch(line); match != nil && !strings.HasPrefix(match[2], "//") {
			mended.WriteString(quoteProse(entry.String()))
			entry.Reset()
			line = match[1] + ": " + match[2] + "\n"
		}
		entry.WriteString(line)
	}
	return mended.String() + quoteProse(entry.String())
}

// quoteProse takes a key with the lines of its value. If they are not YAML, it makes
// the value a quoted text.
func quoteProse(entry string) string {
	key, value, _ := strings.Cut(entry, ":")
	if _, err := mapping(entry); err == nil || !keyLine.MatchString(entry) || canonical(key) == "metadata" {
		return entry
	}
	return key + ": " + strconv.Quote(oneLine(value)) + strings.Repeat("\n", strings.Count(value, "\n"))
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

// canonical makes one key of allowed-tools, allowed_tools and AllowedTools.
func canonical(key string) string { return separators.Replace(strings.ToLower(key)) }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
