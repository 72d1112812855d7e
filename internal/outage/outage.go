// Package outage lets the server recognize a database that is out of reach, without
// linking its driver.
package outage

import "errors"

// Err is a failure that says nothing against the work, which is worth trying again.
var Err = errors.New("cannot reach PostgreSQL")
