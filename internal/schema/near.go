package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/deepstep-go/deepstep/internal/jsonio"
)

// Mend rewrites the near misses in args, a valid JSON object, that Check would refuse
// or ignore. notes lists those, and what Check is going to change besides. If args
// are exact, or do not pass Check even when mended, they come back with no notes.
func (s *Schema) Mend(args json.RawMessage) (mended json.RawMessage, notes []string) {
	v := value(bytes.TrimSpace(args))
	if len(v) == 0 || len(v) > MaxSize || s.root.exact(v, 0) {
		return args, nil
	}
	var m mender
	out := m.mend(nil, m.unwrap(v, s.root), s.root, "", 0)
	if _, err := s.Check(out); err != nil {
		return args, nil
	}
	if !m.rewritten {
		return args, m.notes
	}
	return out, m.notes
}

// Extra returns an error for the first key of args, a JSON object that passes Check, that
// names no property.
func (s *Schema) Extra(args json.RawMessage) error {
	r, v := s.root.settled(), value(bytes.TrimSpace(args))
	if r == nil || len(v) == 0 || v.kind() != kindObject {
		return nil
	}
	for key := range v.members() {
		if i, _ := r.find(key.text()); i < 0 {
			return fmt.Errorf("%s is not an argument, so it would have had no effect", quote(key))
		}
	}
	return nil
}

// Fold returns a name without letter case and separators.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// settled follows a $ref. It returns nil where alternatives make guesses unsafe.
func (r *rule) settled() *rule {
	for r != nil && len(r.all) == 1 && r.choices == nil && r.kinds == kindAny {
		r = r.all[0]
	}
	if r == nil || r.all != nil || r.choices != nil {
		return nil
	}
	return r
}

// freeForm reports whether an object is meant to have keys that r does not name.
func (r *rule) freeForm() bool { return !r.closed && (r.extra != nil || r.properties == nil) }

func (r *rule) takes(v value) bool {
	return r.kinds.has(v.kind()) || v.kind() == kindNumber && r.kinds.has(kindInteger) || v.kind() == kindNull
}

// exact reports, without allocating, that there is nothing to mend or to note.
func (r *rule) exact(v value, depth int) bool {
	if r = r.settled(); r == nil || depth > MaxDepth {
		return true
	}
	if !r.takes(v) || !r.lists(v) {
		return false
	}
	switch v.kind() {
	case kindArray:
		for item := range v.items() {
			if !r.items.exact(item, depth+1) {
				return false
			}
		}
	case kindObject:
		for key, member := range v.members() {
			if i, same := r.find(key.text()); !same && !r.freeForm() || same && !r.properties[i].rule.exact(member, depth+1) {
				return false
			}
		}
	}
	return true
}

type mender struct {
	notes     []string
	rewritten bool
}

const maxNotes = 8

func (m *mender) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); len(m.notes) < maxNotes && !slices.Contains(m.notes, note) {
		m.notes = append(m.notes, note)
	}
}

func (m *mender) rewrite(format string, args ...any) {
	m.rewritten = true
	m.note(format, args...)
}

// unwrap takes arguments out of a second envelope, as in {"name":…,"arguments":{…}}.
func (m *mender) unwrap(v value, r *rule) value {
	var inner value
	for key, member := range v.members() {
		name := string(key.text())
		switch i, _ := r.find(key.text()); {
		case i >= 0 || r.freeForm():
			return v
		case inner == nil && member.kind() == kindObject && slices.Contains([]string{"arguments", "args", "parameters", "properties"}, name):
			inner = member
		case name != "name" && name != "type":
			return v
		}
	}
	if inner == nil {
		return v
	}
	m.rewrite("took the arguments out of their wrapper")
	return inner
}

// mend appends v, which is the argument of the given name or an item of it.
func (m *mender) mend(dst []byte, v value, r *rule, name string, depth int) []byte {
	if r = r.settled(); r == nil || depth > MaxDepth {
		return append(dst, v...)
	}
	if !r.takes(v) {
		v = m.convert(v, r, name)
	}
	switch {
	case !r.takes(v):
	case v.kind() == kindObject:
		return m.mendObject(dst, v, r, depth)
	case v.kind() == kindArray:
		dst = append(dst, '[')
		for item := range v.items() {
			dst = m.mend(jsonio.Separate(dst), item, r.items, name, depth+1)
		}
		return append(dst, ']')
	case v.kind() == kindString && !r.lists(v):
		alike := slices.DeleteFunc(slices.Clone(r.enum), func(allowed value) bool {
			return allowed.kind() != kindString || Fold(string(allowed.text())) != Fold(string(v.text()))
		})
		if len(alike) == 1 {
			m.rewrite("read %s as %s", quote(v), alike[0])
			v = alike[0]
		}
	}
	return append(dst, v...)
}

// convert deals with a value of the wrong kind.
func (m *mender) convert(v value, r *rule, name string) value {
	if new(checker).convert(v, r.kinds) != nil {
		m.note("read %s from a string", name)
		return v
	}
	if v.kind() == kindObject && v.child("type") != nil && v.child("value") != nil && r.takes(v.child("value")) {
		m.rewrite("took %s out of its schema", name)
		return v.child("value")
	}
	// A string with commas, lines or brackets may be meant as several items.
	if r.kinds.has(kindArray) && (v.kind() != kindString || len(v) > 2 && !bytes.ContainsAny(v.text(), ",\n[")) {
		m.rewrite("read %s as a list of one", name)
		return slices.Concat(value("["), v, value("]"))
	}
	return v
}

func (m *mender) mendObject(dst []byte, v value, r *rule, depth int) []byte {
	// claims counts the keys that stand for each property. One that is there is taken.
	claims, there := make([]int, len(r.properties)), make([]bool, len(r.properties))
	for key := range v.members() {
		if i, same := r.find(key.text()); same {
			there[i] = true
		}
	}
	for key := range v.members() {
		if i := r.meant(key, there); i >= 0 {
			claims[i]++
		}
	}
	dst = append(dst, '{')
	for key, member := range v.members() {
		i, same := r.find(key.text())
		if guess := r.meant(key, there); guess >= 0 && claims[guess] == 1 {
			m.rewrite("read %s as %s", quote(key), r.properties[guess].key)
			i, same, key = guess, true, r.properties[guess].key
		}
		if dst = appendKey(dst, key); same {
			dst = m.mend(dst, member, r.properties[i].rule, r.properties[i].name, depth+1)
			continue
		}
		if dst = append(dst, member...); !r.freeForm() {
			m.note("%s is not an argument", quote(key))
		}
	}
	return append(dst, '}')
}

// synonyms are groups of folded names that the tools of well-known agents use for one
// thing, so that a model which was trained on those mixes them up.
var synonyms = [][]string{
	{"filepath", "path", "file", "filename", "targetfile"},
	{"path", "dir", "directory", "folder", "dirpath", "directorypath"},
	{"content", "contents", "text", "filetext", "filecontent"},
	{"oldstring", "oldstr", "oldtext", "oldcontent", "old"},
	{"newstring", "newstr", "newtext", "newcontent", "new"},
	{"command", "cmd"},
	{"code", "script"},
	{"query", "q", "searchquery"},
	{"pattern", "query", "searchpattern", "searchterm"},
	{"description", "prompt", "task"},
	{"subagenttype", "subagent", "subagentname", "agent", "agenttype", "agentname"},
}

// pathGroups is how many of the groups name a path. They alone may fill an optional
// property, since a search that ignores its path answers another question.
const pathGroups = 2

// meant returns the one absent property that an unknown key stands for, or -1.
func (r *rule) meant(key value, there []bool) int {
	if _, same := r.find(key.text()); same || r.freeForm() {
		return -1
	}
	sent, found, count := Fold(string(key.text())), -1, 0
	for i, p := range r.properties {
		name := Fold(p.name)
		if name == sent {
			if there[i] {
				return -1
			}
			return i
		}
		for g, group := range synonyms {
			if !there[i] && (p.required || g < pathGroups) && slices.Contains(group, name) && slices.Contains(group, sent) {
				found, count = i, count+1
				break
			}
		}
	}
	if count != 1 {
		return -1
	}
	return found
}

// SameObject reports whether two valid JSON objects differ at most in spacing and in
// the order of their keys.
func SameObject(a, b json.RawMessage) bool {
	if bytes.Equal(a, b) {
		return true
	}
	return len(a) > 0 && len(b) > 0 && value(bytes.TrimSpace(a)).same(bytes.TrimSpace(b), 0)
}

func (v value) same(other value, depth int) bool {
	if v.kind() != other.kind() || !v.kind().has(kindObject|kindArray) || depth > MaxDepth {
		return v.equal(other)
	}
	if v.kind() == kindArray {
		return slices.EqualFunc(slices.Collect(v.items()), slices.Collect(other.items()), func(a, b value) bool { return a.same(b, depth+1) })
	}
	// Looking up each key is quadratic, so a large object must match byte for byte.
	const maxKeys = 32
	keys := 0
	for key, member := range v.members() {
		if keys++; keys > maxKeys {
			return bytes.Equal(v, other)
		}
		if twin := other.child(string(key.text())); twin == nil || !member.same(twin, depth+1) {
			return false
		}
	}
	for range other.members() {
		keys--
	}
	return keys == 0
}
