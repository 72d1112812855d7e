package stream_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/stream"
)

func TestEmptyListsOfAnEventAreListsInJSON(t *testing.T) {
	data, err := json.Marshal(stream.Event{Mode: stream.Updates, Data: stream.Pause{}})
	require.NoError(t, err)
	require.JSONEq(t, `{"mode":"updates","ns":[],"step":0,"data":{"__interrupt__":[]}}`, string(data))
}

func TestEmittingOutsideARunDoesNothing(t *testing.T) {
	stream.Emit(t.Context(), "unheard")
	require.Nil(t, stream.Pieces(t.Context(), "id"))
}

func TestAPayloadOfAnotherTypeNamesItsInterrupt(t *testing.T) {
	require.ErrorContains(t, stream.Interrupt{ID: "abc", Value: []byte(`"text"`)}.Decode(new(int)), "abc")
}
