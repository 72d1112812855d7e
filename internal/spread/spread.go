// Package spread shares a long loop among the processors.
package spread

import (
	"cmp"
	"runtime"
	"sync"
)

// minShare is the fewest indexes that repay the start of a goroutine.
const minShare = 256

// Each calls fn for the indexes from 0 to n-1, concurrently if there are many. It
// returns the error of the lowest index that fails; higher ones may be skipped.
func Each(n int, fn func(i int) error) error {
	shares := max(min(runtime.GOMAXPROCS(0), n/minShare), 1)
	errs := make([]error, shares)
	work := func(share int) {
		var err error
		for i := n * share / shares; i < n*(share+1)/shares && err == nil; i++ {
			err = fn(i)
		}
		errs[share] = err
	}
	var others sync.WaitGroup
	for share := 1; share < shares; share++ {
		others.Go(func() { work(share) })
	}
	work(0)
	others.Wait()
	return cmp.Or(errs...)
}
