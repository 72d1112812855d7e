package spread

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachVisitsEveryIndexOnce(t *testing.T) {
	for _, n := range []int{0, 1, minShare, 10*minShare + 7} {
		visits := make([]int, n)
		require.NoError(t, Each(n, func(i int) error { visits[i]++; return nil }))
		require.Equal(t, slices.Repeat([]int{1}, n), visits)
	}
}

func TestEachReturnsTheFirstError(t *testing.T) {
	require.EqualError(t, Each(10*minShare, func(i int) error {
		if i%100 == 99 {
			return fmt.Errorf("at %d", i)
		}
		return nil
	}), "at 99")
}
