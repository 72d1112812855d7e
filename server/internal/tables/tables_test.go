package tables_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/tables/tablestest"
)

func TestMemory(t *testing.T) {
	tablestest.Run(t, func(*testing.T) (_, _ tables.Tables) {
		memory := tables.NewMemory()
		return memory, memory
	})
}

func TestSealed(t *testing.T) {
	saver, err := checkpoint.Encrypt(checkpoint.NewMemory(), make([]byte, 32))
	require.NoError(t, err)
	tablestest.Run(t, func(*testing.T) (_, _ tables.Tables) {
		memory := tables.NewMemory()
		return tables.Seal(memory, saver), tables.Seal(memory, saver)
	})
}
