package apirecord

import (
	"go/types"
	"slices"
)

// field is one that a selector reaches, in a struct or in one that it embeds.
type field struct {
	owner    *types.Struct
	index    int
	promoted bool
}

// exportedFields leaves out those promoted from a public type, which has its own lines.
func exportedFields(t types.Type) (fields []field) {
	seen := map[*types.Struct]bool{}
	var visit func(part types.Type, promoted bool)
	visit = func(part types.Type, promoted bool) {
		if pointer, ok := types.Unalias(part).(*types.Pointer); ok {
			part = pointer.Elem()
		}
		owner, ok := part.Underlying().(*types.Struct)
		if !ok || seen[owner] {
			return
		}
		seen[owner] = true
		for i := range owner.NumFields() {
			f := owner.Field(i)
			if f.Exported() {
				if reached, _, _ := types.LookupFieldOrMethod(t, true, nil, f.Name()); reached == f {
					fields = append(fields, field{owner, i, promoted})
				}
			} else if f.Embedded() {
				visit(f.Type(), true)
			}
		}
	}
	visit(t, false)
	return fields
}

func exportedMethods(t types.Type) (methods []*types.Func) {
	for selection := range types.NewMethodSet(t).Methods() {
		if selection.Obj().Exported() {
			methods = append(methods, selection.Obj().(*types.Func))
		}
	}
	return methods
}

// sealed reports whether only Deepstep's own types can implement t.
func sealed(t *types.Interface) bool {
	return slices.ContainsFunc(slices.Collect(t.Methods()), func(m *types.Func) bool { return !m.Exported() })
}

// hasMethodsOf goes by names, so it works for generic types too.
func hasMethodsOf(t types.Type, required *types.Interface) bool {
	set := types.NewMethodSet(t)
	return !slices.ContainsFunc(slices.Collect(required.Methods()), func(m *types.Func) bool { return set.Lookup(m.Pkg(), m.Name()) == nil })
}

// canCompare is types.Comparable for a type whose type arguments are comparable.
func canCompare(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Struct:
		return !slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return !canCompare(f.Type()) })
	case *types.Array:
		return canCompare(t.Elem())
	default:
		return types.Comparable(t)
	}
}
