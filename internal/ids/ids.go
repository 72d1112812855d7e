// Package ids makes identifiers.
package ids

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strings"
)

// Random returns prefix followed by 96 random bits. It is unique, not secret.
func Random(prefix string) string {
	var bits [12]byte
	binary.LittleEndian.PutUint64(bits[:], rand.Uint64())
	binary.LittleEndian.PutUint32(bits[8:], rand.Uint32())
	var buffer [32]byte
	return string(hex.AppendEncode(append(buffer[:0], prefix...), bits[:]))
}

const messagePrefix = "msg_"

// Message returns a fresh id for a message.
func Message() string { return Random(messagePrefix) }

// IsMessage reports whether id has the form that Message gives.
func IsMessage(id string) bool {
	return len(id) == len(messagePrefix)+24 && strings.HasPrefix(id, messagePrefix)
}

// Derived returns 96 bits that depend only on text and numbers. Stored threads
// rely on it never changing.
func Derived(text string, numbers ...int64) string {
	var buffer [128]byte
	input := append(buffer[:0], text...)
	for _, n := range numbers {
		input = binary.BigEndian.AppendUint64(input, uint64(n))
	}
	sum := sha256.Sum256(input)
	return hex.EncodeToString(sum[:12])
}
