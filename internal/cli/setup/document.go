package setup

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

const (
	maxConfigSize = 1 << 20
	// maxFaults keeps the error to a line that can be read.
	maxFaults = 5
)

// document is a YAML file that knows the line of each value. Its own errors quote no
// value, which might be a secret.
type document struct {
	path   string
	root   *yaml.Node
	faults []error
	// fitted spares the nodes that aliases repeat.
	fitted map[fitting]bool
}

type fitting struct {
	node *yaml.Node
	to   reflect.Type
}

// load reads the file into the struct that into points to.
func (d *document) load(into any) error {
	data, err := d.read()
	if err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		return fmt.Errorf("cannot read the config file %s (%w): check --config", d.path, err)
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var next yaml.Node
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return d.malformed(err)
		}
		if root := next.Content[0]; !isNull(root) && d.root != nil {
			d.fault(&next, "a second document starts here: remove the ---")
		} else if !isNull(root) {
			d.root = root
		}
	}
	if d.root == nil {
		return fmt.Errorf("the config file %s is empty: give it a key such as prompt, or leave out --config", d.path)
	}
	d.fitted = map[fitting]bool{}
	if d.fit(d.root, reflect.TypeOf(into).Elem(), "the file"); len(d.faults) > 0 {
		return d.err()
	}
	if err := d.root.Decode(into); err != nil {
		return d.malformed(err)
	}
	return nil
}

func (d *document) read() ([]byte, error) {
	info, err := os.Stat(d.path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a plain file, which a resume could read again")
	case info.Size() > maxConfigSize:
		return nil, errors.New("it is larger than 1 MiB")
	}
	return os.ReadFile(d.path)
}

func (d *document) malformed(err error) error {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if many, ok := errors.AsType[*yaml.TypeError](err); ok {
		return fmt.Errorf("%s, %s", d.path, many.Errors[0])
	}
	return fmt.Errorf("%s, %s: save it as UTF-8, indent with spaces, and put quotes round text that has : # * or {", d.path, cause)
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// isWord is false for "/a, /b", which as one path would match neither.
func isWord(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && !strings.ContainsAny(node.Value, ",; \t\n\u00a0")
}

// fit checks that node has the shape of a type. On the way it tidies the spelling of
// keys, and turns a lone word into the list that was wanted.
func (d *document) fit(node *yaml.Node, to reflect.Type, name string) {
	if node = cmp.Or(node.Alias, node); d.fitted[fitting{node, to}] {
		return
	}
	d.fitted[fitting{node, to}] = true
	switch kind := to.Kind(); {
	case kind == reflect.Struct && node.Kind == yaml.MappingNode:
		d.fitKeys(node, to)
	case kind == reflect.Map && node.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			d.fit(pair[1], to.Elem(), "each value of "+name)
		}
	case kind == reflect.Slice && node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			d.fit(item, to.Elem(), "each item of "+name)
		}
	// Left to itself, the decoder would cut a fraction, and drop an empty item.
	case node.Kind != yaml.ScalarNode || isNull(node) || kind == reflect.Int && node.ShortTag() != "!!int" || node.Decode(reflect.New(to).Interface()) != nil:
		d.fault(node, "%s must be %s", name, describe(to))
	}
}

func (d *document) fitKeys(node *yaml.Node, to reflect.Type) {
	names, types := keysOf(to)
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		name := strings.ReplaceAll(strings.ToLower(key.Value), "-", "_")
		switch wanted, known := types[name]; {
		case key.ShortTag() == "!!merge":
			d.fit(value, to, "<<")
		case !known:
			// A line such as "token:abc", with no space, is one key.
			shown, _, _ := strings.Cut(key.Value, ":")
			d.fault(key, "unknown key %.40q: use %s", shown, strings.Join(names, ", "))
		case isNull(value):
			key.Value = name
		default:
			if wanted.Kind() == reflect.Slice && wanted.Elem().Kind() == reflect.String && isWord(cmp.Or(value.Alias, value)) {
				pair[1] = &yaml.Node{Kind: yaml.SequenceNode, Line: value.Line, Content: []*yaml.Node{value}}
			}
			key.Value = name
			d.fit(pair[1], wanted, name)
		}
	}
}

// keysOf names a struct's fields as the decoder does.
func keysOf(t reflect.Type) (names []string, types map[string]reflect.Type) {
	types = map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(t) {
		if tag, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); !field.Anonymous {
			name := cmp.Or(tag, strings.ToLower(field.Name))
			names, types[name] = append(names, name), field.Type
		}
	}
	return names, types
}

func describe(t reflect.Type) string {
	if t == reflect.TypeFor[time.Duration]() {
		return "a time such as 30s"
	}
	return cmp.Or(map[reflect.Kind]string{
		reflect.String: "text, in quotes if it has : # [ or {",
		reflect.Bool:   "true or false",
		reflect.Int:    "a whole number, with no unit, separator or quotes",
		reflect.Slice:  `a list, as in [a, b], or with "- " before each item`,
	}[t.Kind()], `lines of the form "key: value"`)
}

// find follows keys and indexes from the root, as far as they lead. For a key it
// returns the key's own node, since its value may start on a later line.
func (d *document) find(at []any) *yaml.Node {
	found, node := d.root, d.root
	for _, step := range at {
		items := cmp.Or(node.Alias, node).Content
		if i, ok := step.(int); ok && i < len(items) {
			found, node = items[i], items[i]
			continue
		}
		for pair := range slices.Chunk(items, 2) {
			if len(pair) == 2 && pair[0].Value == step {
				found, node = pair[0], pair[1]
			}
		}
	}
	return found
}

// blame returns err with the line of a value.
func (d *document) blame(err error, at ...any) error { return d.onLine(d.find(at), err) }

func (d *document) onLine(node *yaml.Node, err error) error {
	return fmt.Errorf("%s, line %d: %w", d.path, node.Line, err)
}

func (d *document) faultf(at []any, format string, args ...any) { d.fault(d.find(at), format, args...) }

func (d *document) fault(node *yaml.Node, format string, args ...any) {
	if err := fmt.Errorf(format, args...); len(d.faults) == 0 {
		d.faults = append(d.faults, d.onLine(node, err))
	} else if len(d.faults) < maxFaults {
		d.faults = append(d.faults, fmt.Errorf("line %d: %w", node.Line, err))
	}
}

func (d *document) err() error { return errors.Join(d.faults...) }
