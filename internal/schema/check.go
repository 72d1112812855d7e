package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/deepstep-go/deepstep/internal/jsonio"
)

// A checker copies a value, repairing what it can and noting what it cannot.
// Once it has noted a problem, the copy is not to be used.
type checker struct {
	problems []problem
	repairs  int
	depth    int
	// budget is how many more bytes may be visited. Choices that nest can take
	// exponential time.
	budget int
}

func newChecker(v value) checker { return checker{budget: 1<<20 + 4*MaxDepth*len(v)} }

// check appends v to dst in a form that fits r.
func (c *checker) check(dst []byte, v value, r *rule) []byte {
	if c.budget -= len(v); c.budget < 0 {
		c.must("be simpler")
		return dst
	}
	if r == nil {
		return append(dst, v...)
	}
	known := len(c.problems)
	if r.all == nil && r.choices == nil {
		return c.checkOwn(dst, v, r)
	}
	v = c.checkOwn(nil, v, r)
	for _, other := range r.all {
		if len(c.problems) == known {
			v = c.check(nil, v, other)
		}
	}
	for _, choices := range r.choices {
		if len(c.problems) == known {
			v = c.choose(v, choices)
		}
	}
	return append(dst, v...)
}

// choose returns v fitted to the choice that changes it least. If none fits, it
// reports the problems of the nearest.
func (c *checker) choose(v value, choices []*rule) value {
	var best checker
	var fitted value
	rightKind := false
	for _, choice := range choices {
		if c.convert(v, choice.kinds) == nil {
			continue
		}
		try := checker{depth: c.depth, budget: c.budget}
		out := try.check(nil, v, choice)
		c.budget = try.budget
		if !rightKind || len(try.problems) < len(best.problems) ||
			len(try.problems) == len(best.problems) && try.repairs < best.repairs {
			best, fitted, rightKind = try, out, true
		}
	}
	if !rightKind {
		c.refuse(v, describeChoices(choices))
	}
	c.problems = append(c.problems, best.problems...)
	c.repairs += best.repairs
	return fitted
}

// checkOwn is check without the rules that r refers to.
func (c *checker) checkOwn(dst []byte, sent value, r *rule) []byte {
	v := c.convert(sent, r.kinds)
	if v == nil || !r.lists(v) {
		c.refuse(sent, r.describe())
		return dst
	}
	if v.kind() != sent.kind() {
		c.repairs++
	}
	for _, b := range r.bounds {
		if b.kind != v.kind() {
			continue
		}
		if size := v.size(); b.broken(compare(size, b.limit)) {
			c.must(fmt.Sprintf(b.demand+", not %s", b.limit, quote(size)))
		}
	}
	switch v.kind() {
	case kindObject:
		return c.checkObject(dst, v, r)
	case kindArray:
		return c.checkArray(dst, v, r)
	case kindString:
		if r.pattern != nil && !r.pattern.Match(v.text()) {
			c.must(fmt.Sprintf("match %s, not %s", r.pattern, quote(v)))
		}
	}
	return append(dst, v...)
}

// convert returns v as one of the kinds, or nil. A string is read as JSON only
// where no string is wanted.
func (c *checker) convert(v value, kinds kind) value {
	if v.kind() == kindString && !kinds.has(kindString) {
		v = bytes.TrimSpace(v.text())
		if bytes.EqualFold(v, []byte("true")) || bytes.EqualFold(v, []byte("false")) {
			v = bytes.ToLower(v)
		}
		if !json.Valid(v) || c.depth+v.depth() > MaxDepth {
			return nil
		}
	}
	switch {
	case kinds.has(v.kind()):
		return v
	case v.kind() == kindNumber && kinds.has(kindInteger):
		return v.integer()
	}
	return nil
}

// lists reports whether r's enum, if it has one, holds v.
func (r *rule) lists(v value) bool {
	for _, allowed := range r.enum {
		if allowed.equal(v) {
			return true
		}
	}
	return r.enum == nil
}

// size returns the number that bounds apply to.
func (v value) size() value {
	n := 0
	switch v.kind() {
	case kindString:
		n = utf8.RuneCount(v.text())
	case kindArray:
		for range v.items() {
			n++
		}
	default:
		return v
	}
	return strconv.AppendInt(nil, int64(n), 10)
}

func (c *checker) checkArray(dst []byte, v value, r *rule) []byte {
	dst = append(dst, '[')
	i := 0
	for item := range v.items() {
		known := len(c.problems)
		if dst = c.checkChild(jsonio.Separate(dst), item, r.items); len(c.problems) > known {
			c.locate(known, "["+strconv.Itoa(i)+"]")
		}
		i++
	}
	return append(dst, ']')
}

// checkObject writes each property once, spelled as the schema spells it. So a
// decoder that ignores case, or merges repeated keys, sees only checked values.
func (c *checker) checkObject(dst []byte, v value, r *rule) []byte {
	type match struct {
		value value
		exact bool
	}
	var few [8]match // saves an allocation for most tools
	matches := few[:]
	if len(r.properties) > len(few) {
		matches = make([]match, len(r.properties))
	}

	dst = append(dst, '{')
	for key, member := range v.members() {
		i, exact := r.find(key.text())
		switch {
		case i >= 0:
			if exact || !matches[i].exact {
				matches[i] = match{member, exact}
			}
			if !exact {
				c.repairs++
			}
		case r.closed:
			c.repairs++
		default:
			dst = c.checkMember(dst, key, member, r.extra)
		}
	}
	for i := range r.properties {
		dst = c.checkProperty(dst, matches[i].value, &r.properties[i])
	}
	return append(dst, '}')
}

// find returns the index of the property with that name, in any case, or -1.
func (r *rule) find(name []byte) (index int, exact bool) {
	for i := range r.properties {
		if r.properties[i].name == string(name) {
			return i, true
		}
	}
	for i := range r.properties {
		if strings.EqualFold(r.properties[i].name, string(name)) {
			return i, false
		}
	}
	return -1, false
}

// checkProperty appends p with the value v, which is nil if none was sent.
func (c *checker) checkProperty(dst []byte, v value, p *property) []byte {
	if v != nil && v.kind() == kindNull && !p.required && !p.rule.namesNull() {
		v = nil
		c.repairs++
	}
	switch {
	case v != nil:
		return c.checkMember(dst, p.key, v, p.rule)
	case p.rule != nil && p.rule.fallback != nil:
		return append(appendKey(dst, p.key), p.rule.fallback...)
	case p.required:
		c.note("."+p.name, "is required")
	}
	return dst
}

func (c *checker) checkMember(dst []byte, key, v value, r *rule) []byte {
	known := len(c.problems)
	if dst = c.checkChild(appendKey(dst, key), v, r); len(c.problems) > known {
		c.locate(known, "."+string(key.text()))
	}
	return dst
}

func (c *checker) checkChild(dst []byte, v value, r *rule) []byte {
	if len(c.problems) > maxProblems {
		return dst // no more would be shown
	}
	c.depth++
	dst = c.check(dst, v, r)
	c.depth--
	return dst
}
