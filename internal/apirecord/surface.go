package apirecord

import (
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// surface is the exported API of a module.
type surface struct {
	speller
	// sealed are the public interfaces that users cannot implement.
	sealed []*types.TypeName

	lines []string
	// leaks are the lines that mention a type that users cannot name.
	leaks []string
}

func describe(module string, packages []*types.Package) *surface {
	s := &surface{speller: speller{module: module}}
	var exported []types.Object
	for _, p := range packages {
		s.lines = append(s.lines, "pkg "+s.path(p))
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				exported = append(exported, object)
			}
		}
	}
	for _, object := range exported {
		if name, ok := object.(*types.TypeName); ok {
			s.notice(name)
		}
	}
	for _, object := range exported {
		s.home = object.Pkg()
		s.declare(object)
	}
	return s
}

// notice remembers the types that the lines of others depend on.
func (s *surface) notice(name *types.TypeName) {
	if target, ok := types.Unalias(name.Type()).(*types.Named); ok && !isPublic(target.Obj()) {
		s.aliases = append(s.aliases, name.Type().(*types.Alias))
	}
	if t, ok := name.Type().Underlying().(*types.Interface); ok && sealed(t) {
		s.sealed = append(s.sealed, name)
	}
}

func (s *surface) add(format string, args ...any) {
	line := "pkg " + s.path(s.home) + ", " + fmt.Sprintf(format, args...)
	s.lines = append(s.lines, line)
	if len(s.unnameable) > 0 {
		s.leaks = append(s.leaks, line+"   <- "+strings.Join(sorted(s.unnameable), ", "))
	}
	s.unnameable = nil
}

func (s *surface) declare(object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		s.add("const %s %s = %s", object.Name(), s.spell(object.Type()), exact(object.Val()))
	case *types.Var:
		s.add("var %s %s", object.Name(), s.spell(object.Type()))
	case *types.Func:
		s.add("func %s", s.method(object))
	case *types.TypeName:
		switch t := object.Type().(type) {
		case *types.Named:
			s.define(object.Name(), t.TypeParams(), t)
		case *types.Alias:
			if target, ok := types.Unalias(t).(*types.Named); ok && s.aliasOf(target) == t {
				s.define(object.Name(), t.TypeParams(), target)
			} else {
				s.add("type %s%s = %s", object.Name(), s.parameters(t.TypeParams()), s.spell(t))
			}
		}
	}
}

// exact prefers 0.85 to 17/20, where that loses nothing.
func exact(value constant.Value) string {
	if value.Kind() == constant.Float {
		if short := constant.MakeFromLiteral(value.String(), token.FLOAT, 0); short.ExactString() == value.ExactString() {
			return value.String()
		}
	}
	return value.ExactString()
}

func (s *surface) define(name string, parameters *types.TypeParamList, t *types.Named) {
	head := "type " + name + s.parameters(parameters)
	switch underlying := t.Underlying().(type) {
	case *types.Interface:
		s.defineInterface(head+" interface", underlying)
		s.implements(name, t)
		return
	case *types.Struct:
		s.defineStruct(head+" struct", t)
	default:
		s.add("%s %s", head, s.spell(underlying))
	}
	ofValue := exportedMethods(t)
	for _, method := range exportedMethods(types.NewPointer(t)) {
		if slices.Contains(ofValue, method) {
			s.add("method (%s) %s", name, s.method(method))
		} else {
			s.add("method (*%s) %s", name, s.method(method))
		}
	}
	s.implements(name, t)
}

func (s *surface) defineStruct(head string, t *types.Named) {
	s.add("%s", head)
	if canCompare(t) {
		s.add("%s, comparable", head)
	}
	for _, f := range exportedFields(t) {
		if f.promoted {
			s.add("%s, promoted %s", head, s.field(f.owner, f.index))
		} else {
			s.add("%s, %s", head, s.field(f.owner, f.index))
		}
	}
}

// defineInterface puts all that an implementation needs on one line, which a new method changes.
func (s *surface) defineInterface(head string, t *types.Interface) {
	s.add("%s", head)
	for _, method := range exportedMethods(t) {
		s.add("%s, %s", head, s.method(method))
	}
	needs := s.restrictions(t)
	if !sealed(t) {
		needs = append(needs, each(t.Methods(), (*types.Func).Name)...)
	} else if len(needs) == 0 {
		return
	}
	s.add("%s, needs only {%s}", head, strings.Join(needs, ", "))
}

// implements records what unexported methods promise: where a value may be passed.
func (s *surface) implements(name string, t *types.Named) {
	for _, other := range s.sealed {
		switch required := other.Type().Underlying().(*types.Interface); {
		case required == t.Underlying():
		case hasMethodsOf(t, required):
			s.add("type %s implements %s", name, s.qualified(other))
		case hasMethodsOf(types.NewPointer(t), required):
			s.add("type *%s implements %s", name, s.qualified(other))
		}
	}
}
