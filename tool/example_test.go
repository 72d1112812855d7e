package tool_test

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/tool"
)

func ExampleNew() {
	type args struct {
		City string `json:"city" jsonschema:"The city's English name"`
		Days int    `json:"days,omitempty"`
	}
	forecast := tool.New("forecast", "Gives the weather.", func(_ context.Context, in args) (string, error) {
		return fmt.Sprintf("%d days of sun in %s", in.Days, in.City), nil
	})
	fmt.Println(string(forecast.Spec().Parameters))

	result, _ := forecast.Call(context.Background(), model.ToolCall{Args: []byte(`{"city": "Oslo", "days": "3"}`)})
	fmt.Println(result[0].Text)
	_, refusal := forecast.Check([]byte(`{"days": "a few"}`))
	fmt.Println(refusal)
	// Output:
	// {"type":"object","properties":{"city":{"type":"string","description":"The city's English name"},"days":{"type":"integer"}},"required":["city"]}
	// 3 days of sun in Oslo
	// invalid arguments for forecast: "city" is required; "days" must be an integer, not "a few". Call it again with {"city": string, "days"?: integer}
}

func ExampleRefine() {
	type args struct {
		Unit string `json:"unit,omitempty"`
	}
	setUnit := tool.New("set_unit", "Sets the unit of temperature.",
		func(_ context.Context, in args) (args, error) { return in, nil },
		tool.Refine(func(s *jsonschema.Schema) {
			s.Properties["unit"].Enum = []any{"C", "F"}
			s.Properties["unit"].Default = json.RawMessage(`"C"`)
		}))

	result, _ := setUnit.Call(context.Background(), model.ToolCall{})
	fmt.Println(result[0].Text)
	_, refusal := setUnit.Check([]byte(`{"unit": "K"}`))
	fmt.Println(refusal)
	// Output:
	// {"unit":"C"}
	// invalid arguments for set_unit: "unit" must be one of "C", "F", not "K". Call it again with {"unit"?: "C"|"F"}
}

func ExampleWrites() {
	type args struct {
		Table string `json:"table"`
	}
	empty := tool.New("empty", "Empties a table.",
		func(context.Context, args) (string, error) { return "done", nil },
		tool.Writes(func(in args) string { return "db/" + in.Table }))

	fmt.Println(empty.Touches([]byte(`{"table": "users"}`)))
	// Output: db/users true
}
