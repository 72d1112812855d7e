package definition

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gowebpki/jcs"

	"github.com/deepstep-go/deepstep/internal/outline"
)

const (
	maxSubAgents = 64
	maxSize      = 1 << 20

	digestKey    = "digest"
	excludedKey  = "excluded"
	subAgentsKey = "subagents"
)

// object is a definition as plain JSON, which keeps the fields of later versions.
type object = map[string]any

// Document is a definition in canonical form. It never changes.
type Document struct {
	digest    string
	canonical []byte
	files     map[string][]byte
}

// Hash returns "sha256:" and the SHA-256 of data in hexadecimal.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// New makes the document of an agent. files holds the content of the files that it
// names by hash, for Register, and must not change afterwards.
//
// Each JSON pointer in exclude removes a field, from the agent and from every sub-agent
// that has it, and is listed in its place. In a list, an item's name or path can stand
// for its index: "/tools/search/description". A pointer that finds nothing is an error.
func New(agent Agent, files [][]byte, exclude ...string) (*Document, error) {
	data, err := json.Marshal(agent)
	if err != nil {
		return nil, fmt.Errorf("the definition cannot be written as JSON: %w", err)
	}
	root, err := decode(data)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(subAgents(root), func(a, b any) int { return strings.Compare(outline.Label(a), outline.Label(b)) })
	if err := excludeAll(root, exclude); err != nil {
		return nil, err
	}
	for _, sub := range subAgents(root) {
		if err := setDigest(sub.(object)); err != nil {
			return nil, err
		}
	}
	d, err := documentOf(root)
	if err != nil {
		return nil, err
	}
	for _, content := range files {
		d.files[Hash(content)] = content
	}
	return d, nil
}

// Parse reads a document in any JSON layout, and checks that it has the digest that it
// states and passes Validate.
func Parse(data []byte) (*Document, error) {
	// Indentation makes a document a few times larger.
	if len(data) > 8*maxSize {
		return nil, fmt.Errorf("the definition takes %d bytes, and at most 1 MiB is allowed", len(data))
	}
	// Unlike the decoder, this refuses a repeated key, which readers could take differently.
	data, err := jcs.Transform(bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil {
		return nil, fmt.Errorf("the definition is not JSON in UTF-8: %w", err)
	}
	root, err := decode(data)
	if err != nil {
		return nil, err
	}
	stated, _ := root[digestKey].(string)
	if stated == "" {
		return nil, errors.New("the definition has no digest: use the document as it was made")
	}
	d, err := documentOf(root)
	if err != nil {
		return nil, err
	}
	if d.digest != stated {
		return nil, fmt.Errorf("the definition states the digest %.80q but has %s: it was changed after it was made", stated, d.digest)
	}
	if err := d.Validate(); err != nil {
		return nil, err
	}
	return d, nil
}

func decode(data []byte) (root object, _ error) {
	if err := json.Unmarshal(data, &root); err != nil {
		return nil, fmt.Errorf("the definition is not a JSON object of ordinary numbers and text: %w", err)
	}
	return root, nil
}

func subAgents(agent object) []any {
	list, _ := agent[subAgentsKey].([]any)
	return list
}

func canonical(agent object) ([]byte, error) {
	data, err := json.Marshal(agent)
	if err != nil {
		return nil, err
	}
	return jcs.Transform(data)
}

func setDigest(agent object) error {
	delete(agent, digestKey)
	data, err := canonical(agent)
	agent[digestKey] = Hash(data)
	return err
}

func documentOf(root object) (*Document, error) {
	if err := setDigest(root); err != nil {
		return nil, err
	}
	data, err := canonical(root)
	return &Document{digest: root[digestKey].(string), canonical: data, files: map[string][]byte{}}, err
}

// Digest returns the [Hash] of the document's RFC 8785 form without its top-level "digest".
func (d *Document) Digest() string { return d.digest }

// String returns the document in its RFC 8785 form.
func (d *Document) String() string { return string(d.canonical) }

// MarshalJSON returns what String does.
func (d *Document) MarshalJSON() ([]byte, error) { return bytes.Clone(d.canonical), nil }

// Agent returns a copy of the document's content. An excluded field is zero.
func (d *Document) Agent() Agent {
	agent, _ := d.agent() // New encoded it from this type, and Parse has validated it
	return agent
}

func (d *Document) agent() (agent Agent, err error) {
	err = json.Unmarshal(d.canonical, &agent)
	return agent, err
}

func (d *Document) tree() object {
	root, _ := decode(d.canonical) // it was encoded from one
	return root
}

var (
	subAgentName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`)
	headerValue  = regexp.MustCompile(`^[!-~]([ -~]{0,126}[!-~])?$`)
)

// Validate checks the limits of a document that is sealed, registered or parsed: 64
// sub-agents and 1 MiB. A sealed one's names must also be fit for a header.
func (d *Document) Validate() error {
	agent, err := d.agent()
	if err != nil {
		return fmt.Errorf("the document is not a definition: %w", err)
	}
	var problems []error
	if n := len(agent.SubAgents); n > maxSubAgents {
		problems = append(problems, fmt.Errorf("the definition has %d sub-agents, general-purpose included: keep at most %d", n, maxSubAgents))
	}
	if len(d.canonical) > maxSize {
		problems = append(problems, fmt.Errorf("the definition takes %d bytes, over the limit of 1 MiB: give sub-agents fewer tools, or exclude the largest fields", len(d.canonical)))
	}
	if agent.Sealed && !headerValue.MatchString(agent.Name) {
		problems = append(problems, fmt.Errorf("the name %.200q cannot go in a header: use 1 to 128 printable ASCII characters, with no space at either end", agent.Name))
	}
	for _, sub := range agent.SubAgents {
		if agent.Sealed && !subAgentName.MatchString(sub.Name) {
			problems = append(problems, fmt.Errorf("a sealed agent cannot have a sub-agent named %.200q: its name must match [a-z0-9][a-z0-9._-]{0,63}", sub.Name))
		}
	}
	return errors.Join(problems...)
}
