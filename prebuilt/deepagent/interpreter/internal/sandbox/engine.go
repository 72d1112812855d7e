package sandbox

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"modernc.org/quickjs"
)

var (
	//go:embed host.js
	hostSource string
	//go:embed variables.js
	variablesSource string
)

// evalAsync is QuickJS's JS_EVAL_FLAG_ASYNC. It allows await at the top level, and
// makes the result a promise of {value}.
const evalAsync = 1 << 7

func init() {
	if os.Getenv(engineVariable) == "" {
		return
	}
	// Ctrl-C reaches the whole group, and what it means is for the parent to decide.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// listen exits once the parent has gone, however it died and whatever the program is doing.
func listen(lines chan<- json.RawMessage) {
	for in := json.NewDecoder(os.Stdin); ; {
		var line json.RawMessage
		if in.Decode(&line) != nil {
			os.Exit(1)
		}
		lines <- line
	}
}

// An engine is a VM with the function that host.js returns. Nothing is freed, since
// the process ends with the program.
type engine struct {
	vm   *quickjs.VM
	host quickjs.Value
}

func serve() error {
	lines := make(chan json.RawMessage, 1)
	go listen(lines)
	var program Program
	if err := json.Unmarshal(<-lines, &program); err != nil {
		return err
	}
	e, err := newEngine(program)
	if err != nil {
		return err
	}
	fmt.Print(ready)

	e.vm.SetMemoryLimit(uintptr(program.MaxMemory))
	failure := e.run(program.Code, lines)
	// The program may have left no room in which to report.
	e.vm.SetMemoryLimit(2 * uintptr(program.MaxMemory))
	_, err = e.host.Call(quickjs.UndefinedValue, "end", failure)
	return err
}

func newEngine(program Program) (e engine, err error) {
	if e.vm, err = quickjs.NewVM(); err != nil {
		return e, err
	}
	err = e.vm.RegisterHostFunc("send", func(args []any) (any, error) {
		_, err := fmt.Println(args...)
		return nil, err
	})
	if err != nil {
		return e, err
	}
	// Through eval, so that a stack tells these lines from the program's.
	variables, err := e.vm.CallValue("eval", variablesSource)
	if err != nil {
		return e, err
	}
	setup, err := e.vm.CallValue("eval", hostSource)
	if err == nil {
		e.host, err = setup.CallValue(quickjs.UndefinedValue, program, variables)
	}
	return e, err
}

// run returns the text of a failure that the program's promise does not carry.
func (e engine) run(code string, results <-chan json.RawMessage) (failure string) {
	promise, err := e.vm.EvalValue(code, quickjs.EvalGlobal|evalAsync)
	if err == nil {
		_, err = e.host.Call(quickjs.UndefinedValue, "watch", promise)
	}
	for err == nil {
		// One call runs a limited number of jobs.
		for ran := 1; ran > 0; {
			ran, _ = e.vm.ExecutePendingJobs() // a job's error rejects a promise
		}
		var waits any
		if waits, err = e.host.Call(quickjs.UndefinedValue, "waits"); waits != true {
			break
		}
		_, err = e.host.Call(quickjs.UndefinedValue, "settle", string(<-results))
	}
	if err == nil {
		return ""
	}
	if syntax, ok := errors.AsType[*quickjs.Error](err); ok && syntax.LineNumber > 0 {
		return fmt.Sprintf("%v (line %d)", err, syntax.LineNumber)
	}
	return err.Error()
}
