package mcp_test

import (
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"

	"github.com/deepstep-go/deepstep/tool"
)

func TestAnnotationsBecomeMarks(t *testing.T) {
	tools := named("a", "b", "c", "d")
	tools[0].Annotations = &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true}
	tools[1].Annotations = &sdk.ToolAnnotations{IdempotentHint: true}
	tools[2].Annotations = &sdk.ToolAnnotations{Title: "C"}
	var marks []tool.Contract
	for _, made := range connect(t, listing(t, "s", "", tools...)).Tools() {
		marks = append(marks, made.Contract())
	}
	assert.Equal(t, []tool.Contract{{ReadOnly: true}, {Idempotent: true}, {AtMostOnce: true}, {AtMostOnce: true}}, marks)
}
