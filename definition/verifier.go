package definition

import (
	"cmp"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// A request is signed before it waits for its turn at a busy local server.
	defaultMaxAge = 10 * time.Minute
	// maxAhead is how fast a sender's clock may be.
	maxAhead = time.Minute
	// maxRemembered allows over 1,500 requests a second at the default age.
	maxRemembered = 1_000_000
)

// ErrUnverified matches every refusal of a Verifier.
var ErrUnverified = errors.New("the request is not from a sealed agent with a known key")

// VerifierConfig describes a Verifier.
type VerifierConfig struct {
	// Keys are those whose holders may sign. At least one is required.
	Keys []ed25519.PublicKey
	// MaxAge is how long a signature lasts. The default is 10 minutes.
	MaxAge time.Duration
}

// Verifier checks signed model requests for a gateway. It remembers, in memory, those
// that it has accepted, so use one for all requests. It is safe for concurrent use.
type Verifier struct {
	config VerifierConfig

	mu sync.Mutex
	// seen holds the nonces by the minute of their signatures' expiry.
	seen map[int64]map[string]bool
}

// NewVerifier checks config and returns a Verifier.
func NewVerifier(config VerifierConfig) (*Verifier, error) {
	switch {
	case len(config.Keys) == 0:
		return nil, errors.New("VerifierConfig.Keys is empty: pass the public half of each signing key")
	case slices.ContainsFunc(config.Keys, func(key ed25519.PublicKey) bool { return len(key) != ed25519.PublicKeySize }):
		return nil, errors.New("VerifierConfig.Keys has a key that is not 32 bytes long: pass raw Ed25519 public keys")
	case config.MaxAge < 0:
		return nil, errors.New("VerifierConfig.MaxAge is negative: leave it zero for the default")
	}
	config.Keys, config.MaxAge = slices.Clone(config.Keys), cmp.Or(config.MaxAge, defaultMaxAge)
	return &Verifier{config: config, seen: map[int64]map[string]bool{}}, nil
}

// Verify returns the claim of a request, given its headers and its JSON body. It proves
// that the holder of a key made this claim, for the model that the body names, within
// MaxAge, and that this Verifier has not accepted it before.
//
// It proves nothing about the rest of the body, which each provider's adapter writes in
// its own way after the signing. Use TLS, so that nobody can swap a body in transit.
func (v *Verifier) Verify(header http.Header, body []byte) (Claim, error) {
	claim, err := v.verify(header, body)
	if err != nil {
		return Claim{}, fmt.Errorf("%w: %w", ErrUnverified, err)
	}
	return claim, nil
}

func (v *Verifier) verify(header http.Header, body []byte) (claim Claim, err error) {
	for _, name := range []string{HeaderAgent, HeaderSubAgent, HeaderDefinition, HeaderSignature} {
		if n := len(header.Values(name)); n > 1 || n == 0 && name != HeaderSubAgent {
			return claim, fmt.Errorf("it has %d %s headers", n, name)
		}
	}
	claim = Claim{Agent: header.Get(HeaderAgent), SubAgent: header.Get(HeaderSubAgent), Digest: header.Get(HeaderDefinition)}
	if claim.Model, err = modelOf(body); err != nil {
		return claim, err
	}
	parts := strings.SplitN(header.Get(HeaderSignature), ".", 4)
	if len(parts) != 4 || parts[0] != signatureVersion {
		return claim, errors.New("its signature is not in the form v1.TIME.NONCE.SIGNATURE")
	}
	seconds, badTime := strconv.ParseInt(parts[1], 10, 64)
	signature, badText := base64.RawURLEncoding.DecodeString(parts[3])
	message := claim.signed(parts[1], parts[2])
	if badTime != nil || badText != nil || !slices.ContainsFunc(v.config.Keys, func(key ed25519.PublicKey) bool { return ed25519.Verify(key, message, signature) }) {
		return claim, errors.New("its signature is by another key, or for other headers or another model")
	}
	return claim, v.spend(time.Unix(seconds, 0), parts[2])
}

// modelName refuses to be decoded twice. Servers differ in which of "model" and "Model",
// or of two alike, they obey.
type modelName struct {
	name string
	set  bool
}

func (m *modelName) UnmarshalJSON(data []byte) error {
	if m.set {
		return errors.New("the model is named twice")
	}
	m.set = true
	return json.Unmarshal(data, &m.name)
}

func modelOf(body []byte) (string, error) {
	var request struct {
		Model modelName `json:"model"`
	}
	if json.Unmarshal(body, &request) != nil || request.Model.name == "" {
		return "", errors.New("its body is not JSON that names one model")
	}
	return request.Model.name, nil
}

func (v *Verifier) spend(signed time.Time, nonce string) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	now, expiry := time.Now(), signed.Add(v.config.MaxAge)
	if now.After(expiry) || signed.After(now.Add(maxAhead)) {
		return fmt.Errorf("it was signed at %s, which is too long ago or in the future; check both clocks", signed.UTC().Format(time.RFC3339))
	}
	maps.DeleteFunc(v.seen, func(minute int64, _ map[string]bool) bool { return minute < now.Unix()/60 })
	remembered := 0
	for _, nonces := range v.seen {
		remembered += len(nonces)
	}
	switch minute := expiry.Unix() / 60; {
	case v.seen[minute][nonce]:
		return errors.New("its signature has been used before")
	case remembered >= maxRemembered:
		return errors.New("a million others came within MaxAge; lower that")
	case v.seen[minute] == nil:
		v.seen[minute] = map[string]bool{strings.Clone(nonce): true}
	default:
		v.seen[minute][strings.Clone(nonce)] = true
	}
	return nil
}
