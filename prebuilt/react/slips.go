package react

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

var (
	hookInterfaces = []reflect.Type{
		reflect.TypeFor[BeforeAgent](), reflect.TypeFor[BeforeModel](), reflect.TypeFor[AfterModel](), reflect.TypeFor[AfterAgent](),
		reflect.TypeFor[ModelWrapper](), reflect.TypeFor[ToolWrapper](), reflect.TypeFor[ModelGuard](), reflect.TypeFor[ToolGuard](),
		reflect.TypeFor[ToolScreen](),
	}
	// A middleware with none of these has no effect on an agent.
	workingInterfaces = slices.Concat(hookInterfaces, []reflect.Type{
		reflect.TypeFor[Jumper](), reflect.TypeFor[ApprovalProvider](), reflect.TypeFor[ToolProvider](),
		reflect.TypeFor[ChannelProvider](), reflect.TypeFor[SubgraphProvider](), reflect.TypeFor[ContextProvider](),
	})
	optionalInterfaces = slices.Concat(workingInterfaces, []reflect.Type{reflect.TypeFor[Validator](), reflect.TypeFor[Declarer]()})
)

// checkMethods catches the slips that would make a hook silently never run.
func checkMethods(m Middleware) error {
	t, problems := reflect.TypeOf(m), strayHooks(m)
	for _, optional := range optionalInterfaces {
		name := optional.Method(0).Name
		_, named := t.MethodByName(name)
		switch {
		case t.Implements(optional):
		case named:
			problems = errors.Join(problems, fmt.Errorf("- middleware %q has a method %s that does not fit react.%s: mend its signature", m.Name(), name, optional.Name()))
		case reflect.PointerTo(t).Implements(optional):
			problems = errors.Join(problems, fmt.Errorf("- middleware %q has %s on its pointer type: pass a pointer", m.Name(), name))
		}
	}
	if problems == nil && !slices.ContainsFunc(workingInterfaces, t.Implements) {
		return fmt.Errorf("- middleware %q has no hook, tool or channel: check the spelling of its methods", m.Name())
	}
	return problems
}

// strayHooks finds the methods that have a hook's signature under another name.
func strayHooks(m Middleware) (problems error) {
	for method, bound := range reflect.ValueOf(m).Methods() {
		var fitting []string
		for _, hook := range hookInterfaces {
			if hook.Method(0).Type == bound.Type() {
				fitting = append(fitting, hook.Method(0).Name)
			}
		}
		if len(fitting) > 0 && !slices.Contains(fitting, method.Name) {
			problems = errors.Join(problems, fmt.Errorf("- middleware %q has a method %s that looks like a hook and is none: name it one of %q, or unexport it", m.Name(), method.Name, fitting))
		}
	}
	return problems
}
