package threadstream

import (
	"slices"

	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/wire"
)

func (r *Renderer) task(e eventlog.Event) {
	at, t := placeOf(e), decode[eventlog.Task](r, e)
	if e.Kind == eventlog.TaskStart {
		r.running[at]++
		r.emit(e, "tasks", "tasks", func() any {
			if t.Input == nil {
				t.Input = e.State.JSON(nil)
			}
			return object{"id": t.ID, "name": t.Name, "input": t.Input, "triggers": wire.List(t.Triggers)}
		})
		return
	}
	// A chunk names its node and not its task, so what is left open ends with the last.
	if r.running[at]--; r.running[at] <= 0 {
		delete(r.running, at)
		r.close(e, t.Error, func(open *reply) bool { return placeOf(open.at) == at })
	}
	end := object{"id": t.ID, "name": t.Name, "result": t.Result, "error": nil, "interrupts": wire.List(t.Interrupts)}
	if t.Error != "" {
		end["error"] = t.Error
	}
	r.show(e, "tasks", end)
}

// delegation is the tool that starts a sub-agent. The JavaScript client knows it by
// name, and looks for the sub-agent's events in the namespace of the call's.
const delegation = "task"

func (r *Renderer) tool(e eventlog.Event) {
	t := decode[eventlog.Tool](r, e)
	if t.Name == delegation {
		e.Namespace = append(slices.Clip(e.Namespace), e.Node+":"+t.Task)
	}
	switch {
	case e.Kind == eventlog.ToolStart:
		r.show(e, "tools", object{"event": "tool-started", "tool_call_id": t.CallID, "tool_name": t.Name, "input": t.Input})
	case t.Error != "":
		r.show(e, "tools", object{"event": "tool-error", "tool_call_id": t.CallID, "message": t.Error})
	default:
		r.show(e, "tools", object{"event": "tool-finished", "tool_call_id": t.CallID, "output": t.Output})
	}
}
