package server_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/server/internal/api"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

func routes() []web.Route { return new(api.Service).Routes() }

func ofInspector(route web.Route) bool {
	return strings.Contains(route.Pattern, " /ui") || route.Pattern == "GET /{$}"
}

func TestTheDocsListEveryRoute(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/server.md")
	require.NoError(t, err)
	var listed, served []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([A-Z]+ /.*?)` \\| (.*?) \\|").FindAllStringSubmatch(string(page), -1) {
		listed = append(listed, row[1]+": "+row[2])
	}
	for _, route := range routes() {
		switch {
		case ofInspector(route):
		case route.Unsupported != "":
			served = append(served, route.Pattern+": not supported")
		case route.Resource == "":
			served = append(served, route.Pattern+": public")
		default:
			served = append(served, route.Pattern+": "+route.Action+" "+route.Resource)
		}
	}
	require.ElementsMatch(t, served, listed)
}

func TestWhatIsNotSupportedIsRefused(t *testing.T) {
	t.Parallel()
	f := serve(t, inMemory(server.Config{}))
	ids := furnish(f.OK)
	for _, route := range routes() {
		switch call, _ := calls(route, ids); {
		case route.Unsupported != "":
			f.Refused(422, route.Unsupported, call, nil)
		case route.Resource != "":
			body := `{"novel": 1}`
			if call == "POST /runs/batch" {
				body = "[" + body + "]"
			}
			f.Refused(422, `"novel" is not supported`, call, body)
			f.Refused(422, `"novel" is not supported`, ids.Replace(route.Pattern)+"?novel=1", nil)
		}
	}
	f.Refused(404, "no route", "GET /info", nil)
	f.Refused(404, "no route", "PUT /threads", nil)

	for field, value := range map[string]any{
		"webhook": "/hook", "feedback_keys": []string{"a"}, "langsmith_tracer": object{}, "stream_mode": "novel", "multitask_strategy": "novel",
		"durability": "novel", "on_completion": "delete", "context": 1, "assistant_id": "", "command": object{"resume": 1},
	} {
		f.Refused(422, field, "POST /threads/t/runs", do("x", field, value))
	}
	for _, body := range []object{
		do("x", "config", object{"novel": 1}), do("x", "checkpoint", object{"novel": 1}), do("x", "input", object{"novel": 1}),
		do("x", "interrupt_after", "novel"), do("x", "input", nil, "command", object{"novel": 1}), do("x", "input", nil, "command", object{"goto": []string{"open", "novel"}}),
	} {
		f.Refused(422, "novel", "POST /threads/t/runs", body)
	}
	f.Refused(422, "ttl", "POST /threads", object{"ttl": object{"ttl": 5}})
	f.Refused(422, "values", "POST /threads/search", object{"values": object{"order": "x"}})
	f.Refused(422, "cancel_reason", "GET /threads/t/runs?select=cancel_reason", nil)
	for body, reason := range map[string]string{`{`: "not valid", `{} {}`: "follows", `[]`: "array", "{\"thread_id\": \"\xff\"}": "UTF-8"} {
		f.Refused(422, reason, "POST /threads", body)
	}
	require.Len(t, f.OK("GET /threads/t/runs", nil), 1)
}
