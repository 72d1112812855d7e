package pgdb

import (
	"fmt"
	"strings"
)

// Where gathers the conditions that a query has, so that each shape gets a plan of its own.
type Where struct {
	Args       []any
	conditions []string
}

// And adds a condition if it is wanted. Its ? stands for arg.
func (w *Where) And(wanted bool, condition string, arg any) {
	if wanted {
		w.conditions = append(w.conditions, strings.Replace(condition, "?", w.bind(arg), 1))
	}
}

func (w *Where) bind(arg any) string {
	w.Args = append(w.Args, arg)
	return fmt.Sprint("$", len(w.Args))
}

func (w *Where) String() string {
	return strings.Join(append([]string{"true"}, w.conditions...), " AND ")
}

// Page returns the clause for a page, where a zero limit is none.
func (w *Where) Page(limit, offset int) string {
	return fmt.Sprintf(" LIMIT nullif(%s::bigint, 0) OFFSET %s", w.bind(limit), w.bind(offset))
}
