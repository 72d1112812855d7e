package schema

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A rule is a compiled schema. A nil rule accepts anything.
type rule struct {
	kinds    kind
	enum     []value
	fallback value // the default

	bounds  []bound
	pattern *regexp.Regexp

	items      *rule
	properties []property
	extra      *rule // for members that are not properties
	closed     bool  // such members are dropped

	// These describe the same value as the rule itself.
	all         []*rule   // $ref and allOf
	choices     [][]*rule // anyOf and oneOf
	conditional []*rule   // if, not and the like: left to the complete validator
}

type property struct {
	name     string
	key      value // name, as JSON
	rule     *rule
	required bool
}

// A bound limits a number, or the length of a string or an array.
type bound struct {
	boundKeyword
	limit value
}

type boundKeyword struct {
	kind   kind
	broken func(order int) bool // given how the value compares with the limit
	demand string               // a format for the limit
}

func below(order int) bool    { return order < 0 }
func above(order int) bool    { return order > 0 }
func notAbove(order int) bool { return order <= 0 }
func notBelow(order int) bool { return order >= 0 }

var boundKeywords = map[string]boundKeyword{
	"minimum":          {kindNumber, below, "be at least %s"},
	"maximum":          {kindNumber, above, "be at most %s"},
	"exclusiveMinimum": {kindNumber, notAbove, "be more than %s"},
	"exclusiveMaximum": {kindNumber, notBelow, "be less than %s"},
	"minLength":        {kindString, below, "have a length of at least %s"},
	"maxLength":        {kindString, above, "have a length of at most %s"},
	"minItems":         {kindArray, below, "have a length of at least %s"},
	"maxItems":         {kindArray, above, "have a length of at most %s"},
}

// annotations are the keywords that forbid nothing.
var annotations = []string{
	"title", "description", "examples", "format", "deprecated", "readOnly", "writeOnly",
	"contentEncoding", "contentMediaType", "$schema", "$id", "$comment", "$defs", "definitions",
}

// A compiler turns a well-formed schema into rules.
type compiler struct {
	doc   value
	refs  map[string]*rule
	rules []*rule

	partial    bool // the rules alone do not prove a value valid
	badDefault error
	err        error
}

func (c *compiler) compile() (*rule, error) {
	root := c.rule(c.doc)
	if !root.kinds.has(kindObject) {
		return nil, errors.New(`its type must be "object"`)
	}
	root.kinds = kindObject
	for _, r := range c.rules {
		related := r.related(nil)
		if slices.Contains(related, r) {
			return nil, errors.New("it refers to itself without end")
		}
		r.adoptNames(related)
	}
	for _, r := range slices.Backward(c.rules) { // a default may take inner ones
		c.checkDefault(r)
	}
	return root, c.err
}

func (c *compiler) rule(schema value) *rule {
	r := new(rule)
	c.fill(r, schema)
	return r
}

func (c *compiler) list(schemas value) (rules []*rule) {
	for schema := range schemas.items() {
		rules = append(rules, c.rule(schema))
	}
	return rules
}

func (c *compiler) fill(r *rule, schema value) {
	c.rules = append(c.rules, r)
	if string(schema) != "false" {
		r.kinds = kindAny
	}
	if schema.kind() != kindObject {
		return
	}
	for key, v := range schema.members() {
		if name := string(key.text()); v.kind() != kindNull || name == "const" {
			c.keyword(r, name, v)
		}
	}
	// These two narrow what their neighbours apply to.
	if schema.child("patternProperties") != nil {
		r.extra, r.closed = nil, false
	}
	if schema.child("prefixItems") != nil {
		r.items = nil
	}
	if required := schema.child("required"); required != nil && required.kind() == kindArray {
		for key := range required.items() {
			if key.kind() == kindString {
				r.declare(key, r.extra).required = true
			}
		}
	}
}

func (c *compiler) keyword(r *rule, name string, v value) {
	switch name {
	case "type":
		r.kinds &= c.kinds(v)
	case "enum":
		c.enum(r, slices.Collect(v.items()))
	case "const":
		c.enum(r, []value{v})
	case "default":
		r.fallback = v
	case "pattern":
		pattern, err := regexp.Compile(string(v.text()))
		r.pattern, c.err = pattern, errors.Join(c.err, err)
	case "items":
		r.items = c.rule(v)
		c.partial = c.partial || v.kind() == kindArray // a tuple, in older drafts
	case "properties":
		for key, schema := range v.members() {
			r.declare(key, c.rule(schema))
		}
	case "required": // after the properties, to keep their order
	case "additionalProperties":
		r.extra, r.closed = c.rule(v), string(v) == "false"
	default:
		if keyword, ok := boundKeywords[name]; ok && v.kind() == kindNumber {
			r.bounds = append(r.bounds, bound{keyword, v})
		} else if !slices.Contains(annotations, name) {
			c.partial = true
			c.applicator(r, name, v)
		}
	}
}

// applicator compiles the keywords that apply other schemas to r's own value.
func (c *compiler) applicator(r *rule, name string, v value) {
	switch name {
	case "$ref":
		r.all = append(r.all, c.ref(string(v.text())))
	case "$dynamicRef":
		c.err = errors.New("$dynamicRef is not supported")
	case "allOf":
		r.all = append(r.all, c.list(v)...)
	case "anyOf", "oneOf":
		if choices := c.list(v); choices != nil {
			r.choices = append(r.choices, choices)
		}
	case "if", "then", "else", "not":
		r.conditional = append(r.conditional, c.rule(v))
	case "dependentSchemas", "dependencies":
		for _, schema := range v.members() {
			r.conditional = append(r.conditional, c.rule(schema))
		}
	}
}

func (c *compiler) kinds(v value) (kinds kind) {
	if v.kind() == kindArray {
		for item := range v.items() {
			kinds |= c.kinds(item)
		}
		return kinds
	}
	i := -1
	if v.kind() == kindString {
		i = slices.Index(kindNames, string(v.text()))
	}
	if i < 0 {
		c.err = fmt.Errorf("unknown type %s", v)
		return 0
	}
	if kinds = 1 << i; kinds == kindNumber {
		kinds |= kindInteger
	}
	return kinds
}

func (c *compiler) enum(r *rule, values []value) {
	var kinds kind
	for _, v := range values {
		kinds |= v.kind()
	}
	if kinds.has(kindNumber) {
		kinds |= kindInteger
	}
	r.kinds &= kinds
	if kinds.has(kindArray|kindObject) || r.enum != nil {
		c.partial = true
		return
	}
	r.enum = values
}

func (c *compiler) ref(uri string) *rule {
	if r, ok := c.refs[uri]; ok {
		return r
	}
	r := new(rule)
	c.refs[uri] = r // first, since the target may lead back here
	if target := follow(c.doc, uri); target != nil {
		c.fill(r, target)
	} else {
		c.err = fmt.Errorf("$ref %s is not a JSON pointer into the schema", strconv.Quote(uri))
	}
	return r
}

// follow returns the part of doc that a "#/..." reference names, or nil.
func follow(doc value, uri string) value {
	uri, err := url.PathUnescape(uri)
	steps := strings.Split(uri, "/")
	if err != nil || steps[0] != "#" {
		return nil
	}
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for _, step := range steps[1:] {
		if doc = doc.child(unescape.Replace(step)); doc == nil {
			return nil
		}
	}
	return doc
}

// checkDefault repairs r's default, or drops one that r itself would refuse.
func (c *compiler) checkDefault(r *rule) {
	if r.fallback == nil {
		return
	}
	given := r.fallback
	check := newChecker(given)
	r.fallback = check.check(nil, given, r)
	if check.err() != nil {
		r.fallback, c.badDefault = nil, fmt.Errorf("the default %s does not fit its own schema", given)
	}
}

// declare returns the property with that key, which it adds if there is none.
func (r *rule) declare(key value, schema *rule) *property {
	name := string(key.text())
	i := slices.IndexFunc(r.properties, func(p property) bool { return p.name == name })
	if i < 0 {
		i = len(r.properties)
		r.properties = append(r.properties, property{name: name, key: key, rule: schema})
	}
	return &r.properties[i]
}

// related appends the other rules that describe r's value, however indirectly.
func (r *rule) related(found []*rule) []*rule {
	for _, other := range slices.Concat(r.all, r.conditional, slices.Concat(r.choices...)) {
		if !slices.Contains(found, other) {
			found = other.related(append(found, other))
		}
	}
	return found
}

// adoptNames teaches r the names that related rules know, so that a key in the
// wrong case is respelled before any of them could overlook it.
func (r *rule) adoptNames(related []*rule) {
	if r.extra != nil {
		return
	}
	for _, other := range related {
		for _, p := range other.properties {
			r.declare(p.key, passThrough)
		}
	}
}

// passThrough keeps any value, even null, for another rule to judge.
var passThrough = &rule{kinds: kindAny}

// namesNull reports whether r asks for null, rather than just allowing anything.
func (r *rule) namesNull() bool {
	if r == nil {
		return false
	}
	return r == passThrough || r.kinds != kindAny && r.kinds.has(kindNull) ||
		slices.ContainsFunc(slices.Concat(r.all, slices.Concat(r.choices...)), (*rule).namesNull)
}
