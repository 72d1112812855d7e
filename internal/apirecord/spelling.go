package apirecord

import (
	"fmt"
	"go/types"
	"iter"
	"slices"
	"strings"
)

// speller writes types without what callers cannot depend on: the names of parameters, of
// type parameters and of unexported types, and where an alias's internal type lives.
type speller struct {
	module string
	// home is the package whose names need no qualifier.
	home *types.Package
	// aliases are the public names of types that have none of their own.
	aliases []*types.Alias
	// unnameable gathers the types met that are part of the API but that users cannot name.
	unnameable []string
}

func isPublic(name types.Object) bool {
	return name.Pkg() == nil || name.Exported() && !isInternal(name.Pkg().Path())
}

func (s *speller) spell(t types.Type) string {
	switch t := t.(type) {
	case *types.Alias:
		// Another module may turn a type into an alias, which changes nothing here.
		if name := t.Obj(); name.Pkg() != nil && isPublic(name) && !within(name.Pkg().Path(), s.module) {
			return s.qualified(name) + bracketed(each(t.TypeArgs().Types(), s.spell))
		}
		return s.spell(t.Rhs())
	case *types.Basic:
		if t.Info()&types.IsUntyped != 0 {
			return t.Name()
		}
		if t.Kind() == types.Uint8 {
			return "byte"
		}
		return types.Typ[t.Kind()].String()
	case *types.Named:
		return s.named(t)
	case *types.TypeParam:
		return fmt.Sprint("$", t.Index())
	case *types.Pointer:
		return "*" + s.spell(t.Elem())
	case *types.Slice:
		return "[]" + s.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), s.spell(t.Elem()))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", s.spell(t.Key()), s.spell(t.Elem()))
	case *types.Chan:
		return map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + s.spell(t.Elem())
	case *types.Signature:
		return "func" + s.signature(t)
	case *types.Struct:
		var fields []string
		for i := range t.NumFields() {
			fields = append(fields, s.field(t, i))
		}
		return "struct{" + strings.Join(fields, "; ") + "}"
	case *types.Union:
		terms := each(t.Terms(), func(term *types.Term) string {
			if term.Tilde() {
				return "~" + s.spell(term.Type())
			}
			return s.spell(term.Type())
		})
		return strings.Join(sorted(terms), " | ")
	case *types.Interface:
		if t.Empty() {
			return "any"
		}
		return "interface{" + strings.Join(append(s.restrictions(t), each(t.Methods(), s.method)...), "; ") + "}"
	default:
		panic(fmt.Sprintf("no spelling for %T", t))
	}
}

func (s *speller) named(t *types.Named) string {
	name, arguments := t.Obj(), bracketed(each(t.TypeArgs().Types(), s.spell))
	if isPublic(name) {
		return s.qualified(name) + arguments
	}
	if alias := s.aliasOf(t); alias != nil {
		if alias.TypeParams().Len() == 0 {
			arguments = ""
		}
		return s.qualified(alias.Obj()) + arguments
	}
	if !isInternal(name.Pkg().Path()) && opaque(t) {
		return "unexported"
	}
	s.unnameable = append(s.unnameable, s.qualified(name))
	return s.qualified(name) + arguments
}

// aliasOf returns the first public alias of t, or nil.
func (s *speller) aliasOf(t *types.Named) *types.Alias {
	for _, alias := range s.aliases {
		target := types.Unalias(alias).(*types.Named)
		if types.Identical(target, t) || passesParameters(alias) && target.Origin() == t.Origin() {
			return alias
		}
	}
	return nil
}

// passesParameters reports whether an alias stands for every instance of a generic type.
func passesParameters(alias *types.Alias) bool {
	arguments := slices.Collect(types.Unalias(alias).(*types.Named).TypeArgs().Types())
	for i, argument := range arguments {
		if parameter, ok := argument.(*types.TypeParam); !ok || parameter.Index() != i {
			return false
		}
	}
	return len(arguments) > 0
}

// opaque reports whether users can do nothing with a value but pass it on, as with the
// struct that a functional option changes.
func opaque(t *types.Named) bool {
	_, isStruct := t.Underlying().(*types.Struct)
	return isStruct && len(exportedFields(t)) == 0 && len(exportedMethods(types.NewPointer(t))) == 0
}

func (s *speller) qualified(name types.Object) string {
	if name.Pkg() == nil || name.Pkg() == s.home {
		return name.Name()
	}
	return s.path(name.Pkg()) + "." + name.Name()
}

func (s *speller) path(p *types.Package) string { return strings.TrimPrefix(p.Path(), s.module+"/") }

func (s *speller) method(f *types.Func) string { return f.Name() + s.signature(f.Signature()) }

func (s *speller) signature(f *types.Signature) string {
	typeOf := func(v *types.Var) string { return s.spell(v.Type()) }
	parameters, results := each(f.Params().Variables(), typeOf), each(f.Results().Variables(), typeOf)
	if last := len(parameters) - 1; f.Variadic() {
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	text := s.parameters(f.TypeParams()) + "(" + strings.Join(parameters, ", ") + ")"
	switch len(results) {
	case 0:
		return text
	case 1:
		return text + " " + results[0]
	}
	return text + " (" + strings.Join(results, ", ") + ")"
}

func (s *speller) parameters(list *types.TypeParamList) string {
	return bracketed(each(list.TypeParams(), func(p *types.TypeParam) string { return s.spell(p) + " " + s.spell(p.Constraint()) }))
}

func (s *speller) field(owner *types.Struct, i int) string {
	text := owner.Field(i).Name() + " " + s.spell(owner.Field(i).Type())
	if owner.Field(i).Embedded() {
		text += " embedded"
	}
	if tag := owner.Tag(i); tag != "" {
		text += fmt.Sprintf(" %#q", tag)
	}
	return text
}

// restrictions returns what a constraint asks of a type besides methods.
func (s *speller) restrictions(t *types.Interface) (all []string) {
	for embedded := range t.EmbeddedTypes() {
		inner, ok := embedded.Underlying().(*types.Interface)
		if !ok || embedded == types.Universe.Lookup("comparable").Type() {
			all = append(all, s.spell(embedded))
		} else {
			all = append(all, s.restrictions(inner)...)
		}
	}
	return sorted(all)
}

func each[T any](items iter.Seq[T], spell func(T) string) (texts []string) {
	for item := range items {
		texts = append(texts, spell(item))
	}
	return texts
}

func bracketed(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "[" + strings.Join(items, ", ") + "]"
}
