package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/internal/jsonvalue"
)

// Filter keeps the items whose fields meet all of its conditions. A condition is
// one of:
//
//   - a value, which the field must equal as JSON: Filter{"kind": "note"}
//   - operators, out of $eq, $ne, $gt, $gte, $lt and $lte: Filter{"stars": Filter{"$gte": 4}}
//   - a filter on the fields of a nested object: Filter{"author": Filter{"name": "Ada"}}
//
// Numbers are ordered by value and strings by their bytes. Values of different
// types are neither equal nor ordered. A missing field meets only $ne.
type Filter map[string]any

// predicate tests a JSON value, or absent.
type predicate func(value any) bool

// absent stands for a missing field. It equals no JSON value, not even null.
type absent struct{}

func (f Filter) compile() (predicate, error) {
	fields, err := jsonvalue.OfObject(f)
	if err != nil {
		return nil, fmt.Errorf("it must hold JSON values: %w", err)
	}
	if hasOperator(fields) {
		return nil, fmt.Errorf("an operator is outside any field: write it as in %s", `{"stars": {"$gte": 4}}`)
	}
	return compileCondition(fields)
}

func hasOperator(object map[string]any) bool {
	for key := range object {
		if strings.HasPrefix(key, "$") {
			return true
		}
	}
	return false
}

func compileCondition(condition any) (predicate, error) {
	object, ok := condition.(map[string]any)
	if !ok {
		return compileOperator("$eq", condition)
	}
	var tests []predicate
	compile := compileOperator
	if !hasOperator(object) {
		compile, tests = compileField, []predicate{isObject}
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		test, err := compile(key, object[key])
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	return func(value any) bool {
		return !slices.ContainsFunc(tests, func(test predicate) bool { return !test(value) })
	}, nil
}

func isObject(value any) bool {
	_, ok := value.(map[string]any)
	return ok
}

func compileField(name string, condition any) (predicate, error) {
	test, err := compileCondition(condition)
	if err != nil {
		return nil, fmt.Errorf("field %q: %w", name, err)
	}
	return func(value any) bool {
		object, _ := value.(map[string]any)
		if field, ok := object[name]; ok {
			return test(field)
		}
		return test(absent{})
	}, nil
}

func compileOperator(operator string, operand any) (predicate, error) {
	var accept func(order int) bool
	switch operator {
	case "$eq":
		return func(value any) bool { return jsonvalue.Equal(operand, value) }, nil
	case "$ne":
		return func(value any) bool { return !jsonvalue.Equal(operand, value) }, nil
	case "$gt":
		accept = func(order int) bool { return order > 0 }
	case "$gte":
		accept = func(order int) bool { return order >= 0 }
	case "$lt":
		accept = func(order int) bool { return order < 0 }
	case "$lte":
		accept = func(order int) bool { return order <= 0 }
	default:
		return nil, fmt.Errorf("%q is not an operator: use $eq, $ne, $gt, $gte, $lt or $lte, with no field beside them", operator)
	}
	if _, ordered := jsonvalue.Compare(operand, operand); !ordered {
		return nil, fmt.Errorf("%s cannot order by %v: give it a number or a string", operator, operand)
	}
	return func(value any) bool {
		order, ok := jsonvalue.Compare(value, operand)
		return ok && accept(order)
	}, nil
}
