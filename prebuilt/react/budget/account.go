package budget

import (
	"encoding/json"
	"fmt"
)

const metadataKey = "deepstep_budget"

// account is what is saved of a run's budget.
type account struct {
	Spent  Amount `json:"spent"`
	Raised Limits `json:"raised,omitzero"`
}

func decode(stored any) (a account, _ error) {
	data, err := json.Marshal(stored)
	if err == nil {
		err = json.Unmarshal(data, &a)
	}
	if err != nil {
		return a, fmt.Errorf("the thread's metadata %q is not a budget's; remove it, or send new input: %w", metadataKey, err)
	}
	return a, nil
}

// encode returns the account as plain JSON values, which metadata must be.
func (a account) encode() (stored any) {
	data, _ := json.Marshal(a) // it holds only numbers
	_ = json.Unmarshal(data, &stored)
	return stored
}
