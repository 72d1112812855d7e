package definition

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deepstep-go/deepstep/store"
)

// ErrNotRegistered means that a store has nothing under a digest or a hash.
var ErrNotRegistered = errors.New("not registered")

var (
	documentSpace = []string{"deepstep", "definitions"}
	fileSpace     = []string{"deepstep", "definition_files"}
	// What a thread refers to must not expire, and is never searched for by meaning.
	forGood = []store.Option{store.TTL(0), store.Index()}
)

type storedFile struct {
	Content []byte `json:"content"`
}

// Register stores a document, those of its sub-agents and the files that they name by
// hash. The document comes last, so if it can be found, so can the rest. To register it
// again changes nothing.
func Register(ctx context.Context, s *store.Store, d *Document) error {
	if err := d.Validate(); err != nil {
		return err
	}
	for _, hash := range slices.Compact(slices.Sorted(slices.Values(hashesOf(d.Agent())))) {
		var err error
		if content, ok := d.files[hash]; ok {
			err = store.Put(ctx, s, fileSpace, hash, storedFile{content}, forGood...)
		} else if _, err = LookupFile(ctx, s, hash); errors.Is(err, ErrNotRegistered) {
			err = fmt.Errorf("%w, and a parsed document has no files: register the one that the agent gives", err)
		}
		if err != nil {
			return fmt.Errorf("register the definition: %w", err)
		}
	}
	var documents []*Document
	for _, sub := range subAgents(d.tree()) {
		if sub, ok := sub.(object); ok {
			document, err := documentOf(sub)
			if err != nil {
				return err
			}
			documents = append(documents, document)
		}
	}
	for _, document := range append(documents, d) {
		if err := s.Put(ctx, documentSpace, document.digest, json.RawMessage(document.canonical), forGood...); err != nil {
			return fmt.Errorf("register the definition: %w", err)
		}
	}
	return nil
}

func hashesOf(agent Agent) (hashes []string) {
	for _, source := range agent.Skills {
		hashes = slices.AppendSeq(hashes, maps.Values(source.Files))
	}
	for _, memory := range agent.Memory {
		if memory.Hash != "" {
			hashes = append(hashes, memory.Hash)
		}
	}
	for _, sub := range agent.SubAgents {
		hashes = append(hashes, hashesOf(sub)...)
	}
	return hashes
}

// Lookup returns the document with a digest, having checked that it still has it.
func Lookup(ctx context.Context, s *store.Store, digest string) (*Document, error) {
	item, found, err := s.Get(ctx, documentSpace, digest)
	if err != nil {
		return nil, fmt.Errorf("look up a definition: %w", err)
	} else if !found {
		return nil, fmt.Errorf("definition %.80q is %w", digest, ErrNotRegistered)
	}
	d, err := Parse(item.Value)
	if err == nil && d.digest != digest {
		err = errors.New("another is in its place")
	}
	if err != nil {
		return nil, fmt.Errorf("the stored definition %s is damaged (%w): register it again", digest, err)
	}
	return d, nil
}

// LookupFile returns the content with a hash, having checked that it still has it.
func LookupFile(ctx context.Context, s *store.Store, hash string) ([]byte, error) {
	file, found, err := store.Get[storedFile](ctx, s, fileSpace, hash)
	switch {
	case err != nil:
		return nil, fmt.Errorf("look up a definition's file: %w", err)
	case !found:
		return nil, fmt.Errorf("file %.80q is %w", hash, ErrNotRegistered)
	case Hash(file.Content) != hash:
		return nil, fmt.Errorf("the stored file %s is damaged: register its definition again", hash)
	}
	return file.Content, nil
}
