package interpreter_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/interpreter"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

func Example() {
	ctx := context.Background()
	type stockArgs struct {
		Item string `json:"item"`
	}
	stock := tool.New("count_stock", "Count an item in stock.", func(_ context.Context, args stockArgs) (int, error) {
		return map[string]int{"nuts": 120, "bolts": 80}[args.Item], nil
	})
	scripted := modeltest.Script(
		model.Assistant("", modeltest.Call("eval", map[string]string{"code": `
			const counts = await Promise.all(["nuts", "bolts"].map(item => tools.countStock({item})));
			counts.map(Number).reduce((a, b) => a + b)`})),
		model.Assistant("There are 200 parts."),
	)

	agent, err := react.New(react.Config{
		Model:      scripted,
		Tools:      []*tool.Tool{stock},
		Middleware: []react.Middleware{interpreter.Middleware(interpreter.Config{Tools: []string{"count_stock"}})},
	})
	if err != nil {
		log.Fatal(err)
	}
	result, err := agent.Invoke(ctx, react.Say("How many parts have we?"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.State.Messages[2].Text())
	// Output: 200
}
