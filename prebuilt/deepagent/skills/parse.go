package skills

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/handwritten"
)

// The limits of the Agent Skills format, in characters.
const maxName, maxDescription, maxCompatibility = 64, 1024, 500

const includeTools = "include_tools"

var (
	properName = regexp.MustCompile(`^[\p{Ll}\p{Lo}\d]+(-[\p{Ll}\p{Lo}\d]+)*$`)
	// toolName keeps "Bash(git status:*)" whole.
	toolName = regexp.MustCompile(`[^\s,(]+(\([^()]*\))?`)
	// hashInProse matches what YAML takes for a comment in "Fixes #12".
	hashInProse = regexp.MustCompile(`^#[^\s#]`)
)

// parser fills in a Skill.
type parser struct {
	Skill
	warnings []string
}

// parse reads the text of the SKILL.md at file. An error means that it is of no use.
func parse(file, text string) (_ Skill, warnings []string, _ error) {
	front, _, err := split(text)
	if err != nil {
		return Skill{}, nil, err
	}
	nodes, err := fields(front)
	if err != nil {
		return Skill{}, nil, err
	}
	p := &parser{Skill: Skill{Path: file}}
	if damage := handwritten.Damage(text); damage != "" {
		p.warn("%s", damage)
	}
	if err := p.setAll(nodes); err != nil {
		return Skill{}, nil, err
	}
	folder := path.Base(path.Dir(file))
	switch {
	case p.Name == "":
		return Skill{}, nil, fmt.Errorf("it has no name: add the line %q to its front matter", "name: "+folder)
	case p.Description == "":
		return Skill{}, nil, fmt.Errorf("it has no description: add one to its front matter, saying when to use %s", p.Name)
	case !properName.MatchString(p.Name) || utf8.RuneCountInString(p.Name) > maxName:
		p.warn("the name %.80q should be up to %d lowercase letters and digits, with single hyphens between them", p.Name, maxName)
	case p.Name != folder && folder != "/":
		p.warn("the name %q should be that of its folder, %q", p.Name, folder)
	}
	p.cut("description", &p.Description, maxDescription)
	p.cut("compatibility", &p.Compatibility, maxCompatibility)
	return p.Skill, p.warnings, nil
}

func (p *parser) warn(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

func (p *parser) cut(key string, text *string, limit int) {
	if runes := []rune(*text); len(runes) > limit {
		*text = string(runes[:limit])
		p.warn("the %s was cut to %d characters: shorten it", key, limit)
	}
}

func (p *parser) setAll(nodes []*yaml.Node) error {
	lines := map[string]int{}
	var unknown []string
	for i := 0; i < len(nodes); i += 2 {
		key, value := nodes[i], resolved(nodes[i+1])
		field := canonical(key.Value)
		known, fits := p.set(field, value)
		switch earlier := lines[field]; {
		case !known:
			unknown = append(unknown, key.Value)
		case earlier > 0:
			return fmt.Errorf("lines %d and %d both set %s: remove one", earlier, key.Line, key.Value)
		case !fits && (field == "name" || field == "description"):
			return fmt.Errorf("line %d: the %s is not text: put it in quotes", key.Line, key.Value)
		case !fits:
			p.warn("line %d: %s has the wrong form, and is ignored", key.Line, key.Value)
		}
		lines[field] = key.Line
	}
	if len(unknown) > 0 {
		p.warn("unknown keys are ignored: %.200s; correct them, or move them under metadata", strings.Join(unknown, ", "))
	}
	return nil
}

func (p *parser) set(key string, value *yaml.Node) (known, fits bool) {
	switch key {
	case "name":
		p.Name, fits = scalar(value)
		p.Name = oneLine(p.Name)
	case "description":
		p.Description, fits = prose(value)
	case "license", "licence":
		p.License, fits = scalar(value)
	case "compatibility":
		p.Compatibility, fits = joined(value, ", ")
	case "allowedtools":
		var names string
		names, fits = joined(value, " ")
		p.AllowedTools = toolName.FindAllString(names, -1)
	case "includetools":
		fits = p.setMetadata(includeTools, value)
	case "metadata":
		fits = value.Kind == yaml.MappingNode || value.Tag == "!!null"
		for i := 0; fits && i < len(value.Content); i += 2 {
			if key := value.Content[i]; !p.setMetadata(key.Value, resolved(value.Content[i+1])) {
				p.warn("line %d: metadata.%s is not text, and is ignored", key.Line, key.Value)
			}
		}
	default:
		return false, false
	}
	return true, fits
}

func (p *parser) setMetadata(key string, value *yaml.Node) bool {
	text, ok := joined(value, " ")
	if !ok {
		return false
	}
	if canonical(key) == canonical(includeTools) {
		key, text = includeTools, oneLine(p.Metadata[includeTools]+" "+strings.ReplaceAll(text, ",", " "))
	}
	if p.Metadata == nil {
		p.Metadata = map[string]string{}
	}
	p.Metadata[key] = text
	return true
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// scalar returns a value as it was typed, so that 1.10 does not become 1.1.
func scalar(node *yaml.Node) (_ string, ok bool) {
	if node.Tag == "!!null" {
		return "", true
	}
	return strings.TrimSpace(node.Value), node.Kind == yaml.ScalarNode
}

// prose is scalar, with the words put back that YAML took for a tag or a comment.
func prose(node *yaml.Node) (_ string, ok bool) {
	text, ok := scalar(node)
	if strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!") {
		text = node.Tag + " " + text
	}
	if node.Style == 0 && hashInProse.MatchString(node.LineComment) {
		text += " " + node.LineComment
	}
	return strings.TrimSpace(text), ok
}

// joined is scalar, but also takes a list.
func joined(node *yaml.Node, separator string) (_ string, ok bool) {
	if node.Kind != yaml.SequenceNode {
		return scalar(node)
	}
	items := make([]string, len(node.Content))
	for i, item := range node.Content {
		if items[i], ok = scalar(item); !ok {
			return "", false
		}
	}
	return strings.Join(items, separator), true
}
