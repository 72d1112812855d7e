package graph

import (
	"crypto/sha256"
	"reflect"

	"github.com/deepstep-go/deepstep/internal/channel"
)

// fingerprint holds a hash of each channel's value.
type fingerprint [][sha256.Size]byte

func (r *run) fingerprint() fingerprint {
	hashes := make(fingerprint, len(r.defs))
	for i, def := range r.defs {
		if def.Lifetime != channel.Untracked {
			// Compile has checked the type. A value that still fails hashes as empty.
			data, _ := marshal(def.Kind.Value(r.cells[i]))
			hashes[i] = sha256.Sum256(data)
		}
	}
	return hashes
}

func (r *run) checkUnchanged(before fingerprint) error {
	for i, hash := range r.fingerprint() {
		if hash != before[i] {
			var nodes []string
			for j := range r.tasks {
				nodes = append(nodes, r.tasks[j].node.name)
			}
			return mistake("one of %q changed channel %q in place: copy the value, change the copy, and write that", nodes, r.defs[i].Name)
		}
	}
	return nil
}

func pointee(pointer any) any { return reflect.ValueOf(pointer).Elem().Interface() }
