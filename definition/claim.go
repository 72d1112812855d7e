package definition

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The headers of a sealed agent's model requests. The main agent's have no
// HeaderSubAgent, and only signed ones have HeaderSignature.
const (
	HeaderAgent      = "X-Deepstep-Agent"
	HeaderSubAgent   = "X-Deepstep-Subagent"
	HeaderDefinition = "X-Deepstep-Definition"
	HeaderSignature  = "X-Deepstep-Signature"
)

const signatureVersion = "v1"

// Claim is what a model request says of its sender.
type Claim struct {
	Agent string
	// SubAgent is empty for the main agent.
	SubAgent string
	// Digest is that of the main agent's definition, which holds the sub-agents'.
	Digest string
	// Model is the model's name at its provider.
	Model string
}

// Headers returns the headers for one request. Unless key is nil they are signed, with
// the time and a random number, and a Verifier accepts them once. Like ed25519.Sign, it
// panics if key has the wrong length.
func (c Claim) Headers(key ed25519.PrivateKey) map[string]string {
	headers := map[string]string{HeaderAgent: c.Agent, HeaderDefinition: c.Digest}
	if c.SubAgent != "" {
		headers[HeaderSubAgent] = c.SubAgent
	}
	if key != nil {
		seconds, nonce := strconv.FormatInt(time.Now().Unix(), 10), rand.Text()
		signature := base64.RawURLEncoding.EncodeToString(ed25519.Sign(key, c.signed(seconds, nonce)))
		headers[HeaderSignature] = strings.Join([]string{signatureVersion, seconds, nonce, signature}, ".")
	}
	return headers
}

// signed gives each part its length, so that no two claims have the same bytes.
func (c Claim) signed(seconds, nonce string) (message []byte) {
	for _, part := range []string{"deepstep-request-" + signatureVersion, c.Agent, c.SubAgent, c.Digest, c.Model, seconds, nonce} {
		message = fmt.Appendf(message, "%d:%s,", len(part), part)
	}
	return message
}
