package examples_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRouting(t *testing.T) {
	assert.Regexp(t, `(?s)model is scripted.*  code: "Order 17 was.*  direct: "Hello.*  retrieval: "The warranty.*  direct > retrieval: "Shipping`+
		`.*  code > direct > retrieval > agent: .*no order.*paused for refund .*: reject\n  retrieval > agent: "A person refused`, run(t, "routing"))
	assert.Regexp(t, `paused for refund .*: approve\n.*Order 17 is refunded`, run(t, "routing", "-approve", "Refund order 17."))
}
