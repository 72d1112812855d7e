package definition_test

import (
	"bytes"
	"crypto/ed25519"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/definition"
)

var (
	key      = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))
	otherKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{2}, ed25519.SeedSize))
	claim    = definition.Claim{Agent: "desk", SubAgent: "reader", Digest: "sha256:00", Model: "small"}
	body     = []byte(`{"model":"small","messages":[]}`)
)

func signed(key ed25519.PrivateKey) http.Header {
	header := http.Header{}
	for name, value := range claim.Headers(key) {
		header.Set(name, value)
	}
	return header
}

func verifier(t *testing.T, keys ...ed25519.PrivateKey) *definition.Verifier {
	var config definition.VerifierConfig
	for _, key := range keys {
		config.Keys = append(config.Keys, key.Public().(ed25519.PublicKey))
	}
	v, err := definition.NewVerifier(config)
	require.NoError(t, err)
	return v
}

func TestSignatureIsGoodOnceAndForTenMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, first, second, third := verifier(t, otherKey, key), signed(key), signed(key), signed(key)
		got, err := v.Verify(first, body)
		require.NoError(t, err)
		assert.Equal(t, claim, got)

		time.Sleep(10 * time.Minute)
		_, err = v.Verify(second, body)
		require.NoError(t, err)
		_, err = v.Verify(first, body)
		require.ErrorContains(t, err, "used before")

		time.Sleep(time.Second)
		_, err = v.Verify(third, body)
		require.ErrorContains(t, err, "too long ago")
	})
}

func TestSignatureFromTheFutureIsRefused(t *testing.T) {
	header := signed(key)
	synctest.Test(t, func(t *testing.T) { // its clock starts in the year 2000
		_, err := verifier(t, key).Verify(header, body)
		assert.ErrorContains(t, err, "in the future")
	})
}

func TestSignatureFitsNoOtherRequest(t *testing.T) {
	v := verifier(t, key)
	part := func(i int, text string) func(http.Header) {
		return func(h http.Header) {
			parts := strings.Split(h.Get(definition.HeaderSignature), ".")
			parts[i] = text
			h.Set(definition.HeaderSignature, strings.Join(parts, "."))
		}
	}
	for name, change := range map[string]func(http.Header){
		"agent":        func(h http.Header) { h.Set(definition.HeaderAgent, "admin") },
		"no sub-agent": func(h http.Header) { h.Del(definition.HeaderSubAgent) },
		"moved letter": func(h http.Header) { h.Set(definition.HeaderAgent, "deskr"); h.Set(definition.HeaderSubAgent, "eader") },
		"second value": func(h http.Header) { h.Add(definition.HeaderAgent, "admin") },
		"digest":       func(h http.Header) { h.Set(definition.HeaderDefinition, "sha256:01") },
		"unsigned":     func(h http.Header) { h.Del(definition.HeaderSignature) },
		"cut":          func(h http.Header) { h.Set(definition.HeaderSignature, "v1.1") },
		"other key": func(h http.Header) {
			h.Set(definition.HeaderSignature, signed(otherKey).Get(definition.HeaderSignature))
		},
		"version": part(0, "v2"), "time": part(1, "1"), "nonce": part(2, "fresh"), "signature": part(3, "!"),
	} {
		header := signed(key)
		change(header)
		got, err := v.Verify(header, body)
		require.ErrorIs(t, err, definition.ErrUnverified, name)
		assert.Zero(t, got)
	}
	header := signed(key)
	for _, other := range []string{`{"model":"large"}`, `{"model":"large","Model":"small"}`, `{"model":"large","model":"small"}`, `{}`, ``} {
		_, err := v.Verify(header, []byte(other))
		require.ErrorIs(t, err, definition.ErrUnverified, other)
	}
	_, err := v.Verify(header, body)
	assert.NoError(t, err, "a refusal does not use the signature up")
}

func TestVerifierNamesBadSettings(t *testing.T) {
	for cause, config := range map[string]definition.VerifierConfig{
		"Keys is empty": {},
		"32 bytes":      {Keys: []ed25519.PublicKey{ed25519.PublicKey(key)}},
		"MaxAge":        {Keys: []ed25519.PublicKey{key.Public().(ed25519.PublicKey)}, MaxAge: -1},
	} {
		_, err := definition.NewVerifier(config)
		assert.ErrorContains(t, err, cause)
	}
}
