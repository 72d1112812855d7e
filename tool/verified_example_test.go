package tool_test

import (
	"context"
	"fmt"
	"time"

	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/tool"
)

func ExamplePostcondition() {
	type refund struct {
		Order string `json:"order"`
	}
	refunded := map[string]bool{} // stands for a payment service, which loses order B-2

	refundOrder := tool.New("refund", "Refund an order.",
		func(ctx context.Context, r refund) (string, error) {
			refunded[tool.IdempotencyKey(ctx)] = r.Order != "B-2"
			return "Refunded " + r.Order + ".", nil
		},
		tool.Version("1"),
		tool.Timeout(30*time.Second),
		tool.Postcondition(func(ctx context.Context, r refund) (tool.Finding, error) {
			found := tool.Finding{Expected: "a refund of " + r.Order, Seen: "none"}
			if found.Holds = refunded[tool.IdempotencyKey(ctx)]; found.Holds {
				found.Seen = found.Expected
			}
			return found, nil
		}))

	result, _ := refundOrder.Call(context.Background(), modeltest.Call("refund", refund{"A-1"}))
	fmt.Println(result[0].Text)
	_, err := refundOrder.Call(context.Background(), modeltest.Call("refund", refund{"B-2"}))
	fmt.Println(err)
	// Output:
	// Refunded A-1.
	// refund did not have its effect: expected a refund of B-2, but saw none
}
