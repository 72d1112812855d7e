//go:build !cgo

package sqlitefile

import "time"

// Without cgo the driver is a stub that lacks the error types, and Open fails
// before any of this is needed.

const haveSQLite = false

func busy(error) bool                                    { return false }
func fromSQLite(error) bool                              { return false }
func explain(err error, _ string, _ time.Duration) error { return err }
