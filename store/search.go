package store

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/deepstep-go/deepstep/internal/jsonvalue"
)

// Query selects items. The zero Query selects the first ten.
type Query struct {
	// Prefix keeps the items whose namespace starts with these whole labels.
	Prefix []string
	Filter Filter
	// Text, unless empty, ranks the items by their similarity to it. The store
	// must have an Embedder. Items that are not indexed come last.
	Text string
	// Limit is the most items returned, after Offset are skipped. Zero means 10.
	Limit, Offset int
}

// hit is an entry that a query has selected.
type hit struct {
	Entry
	score float64
}

// Search returns the items that match, and renews their expiry. They are sorted
// by similarity, if the query has Text, and then by namespace and key.
func (s *Store) Search(ctx context.Context, query Query) ([]Item, error) {
	if err := cmp.Or(ctx.Err(), validateLabels(query.Prefix)); err != nil {
		return nil, err
	}
	if min(query.Limit, query.Offset) < 0 {
		return nil, invalid{fmt.Errorf("invalid query: limit %d and offset %d must not be negative", query.Limit, query.Offset)}
	}
	filter, err := query.Filter.compile()
	if err != nil {
		return nil, invalid{fmt.Errorf("invalid filter: %w", err)}
	}
	var target [][]float32
	if query.Text != "" {
		if target, err = s.embed(ctx, []string{query.Text}); err != nil {
			return nil, fmt.Errorf("cannot search by text: %w", err)
		}
	}

	now := s.now()
	matches := s.matches(ctx, query, filter, now)
	n := query.Offset + min(cmp.Or(query.Limit, 10), math.MaxInt-query.Offset)
	var hits []hit
	if target == nil {
		hits, err = firstHits(matches, n)
	} else {
		hits, err = nearestHits(matches, n, target[0])
	}
	if err != nil {
		return nil, err
	}
	return s.deliver(ctx, hits[min(query.Offset, len(hits)):], now)
}

// matches yields the entries that pass the query's prefix and filter.
func (s *Store) matches(ctx context.Context, query Query, filter predicate, now time.Time) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for entry, err := range s.backend.Scan(ctx, pathOf(query.Prefix), query.Text != "", now) {
			if err = cmp.Or(err, ctx.Err()); err == nil && len(query.Filter) > 0 {
				var value map[string]any
				if value, err = jsonvalue.DecodeObject(entry.Value); err != nil {
					err = fmt.Errorf("%s is damaged (%w): put it again or delete it", describe(labelsOf(entry.Path), entry.Key), err)
				} else if !filter(value) {
					continue
				}
			}
			if !yield(entry, err) {
				return
			}
		}
	}
}

func firstHits(entries iter.Seq2[Entry, error], n int) ([]hit, error) {
	var hits []hit
	for entry, err := range entries {
		if err != nil {
			return nil, err
		}
		if hits = append(hits, hit{Entry: entry}); len(hits) == n {
			break
		}
	}
	return hits, nil
}

// nearestHits holds no more than n entries at a time, however many it reads.
func nearestHits(entries iter.Seq2[Entry, error], n int, target []float32) ([]hit, error) {
	var ranked, unindexed []hit
	for entry, err := range entries {
		if err != nil {
			return nil, err
		}
		if len(entry.Vectors) == 0 {
			unindexed = first(append(unindexed, hit{Entry: entry}), n)
			continue
		}
		score, err := similarity(entry.Vectors, target)
		if err != nil {
			return nil, fmt.Errorf("cannot rank %s: %w", describe(labelsOf(entry.Path), entry.Key), err)
		}
		place := sort.Search(len(ranked), func(i int) bool { return ranked[i].score < score })
		ranked = first(slices.Insert(ranked, place, hit{entry, score}), n)
	}
	return first(append(ranked, unindexed...), n), nil
}
