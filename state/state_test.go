package state_test

import (
	"encoding/json"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

func TestChangingAMapLeavesTheOldOneAlone(t *testing.T) {
	old := state.MapOf(map[string]int{"a/1": 1, "b": 2})
	changed := old.Set("a/2", 0).Delete("b").Delete("missing")
	require.Equal(t, map[string]int{"a/1": 1, "b": 2}, maps.Collect(old.All()))
	require.Equal(t, map[string]int{"a/1": 1, "a/2": 0}, maps.Collect(changed.All()))
	require.Equal(t, map[string]int{"a/1": 1}, maps.Collect(old.Prefix("a/")))
	_, found := changed.Get("b")
	require.False(t, found)
}

func TestAMapIsAJSONObject(t *testing.T) {
	for _, object := range []string{`{}`, `{"a":null,"b":[1]}`} {
		var m state.Map[any]
		require.NoError(t, json.Unmarshal([]byte(object), &m))
		data, err := json.Marshal(m)
		require.NoError(t, err)
		require.JSONEq(t, object, string(data))
	}
}

func TestWritesCanBeReadBack(t *testing.T) {
	total, done := state.Reduce("total", reducers.Sum[int]()), state.Value[bool]("done", state.NoInput)
	writes := state.Writes{total.Write(1), done.Write(false), total.Overwrite(5)}
	require.Equal(t, []int{1}, total.Updates(writes))
	require.Equal(t, []any{"done", false}, []any{writes[1].Channel(), writes[1].Value()})

	data, err := json.Marshal([]state.Writes{nil, writes[:2], writes})
	require.NoError(t, err)
	require.JSONEq(t, `[null, {"total":1,"done":false}, [{"total":1},{"done":false},{"total":{"__overwrite__":5}}]]`, string(data))
}
