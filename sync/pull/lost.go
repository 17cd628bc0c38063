package pull

import (
	"context"
	"maps"
	"slices"

	"github.com/apimirror/apimirror/api"
)

// LostAncestors finds the keys that lie below a lost row: one that the table lacks with no sign of a delete at the provider,
// as after a delete by hand. It gives the resource of the outermost such row, by key.
func (r *Reader) LostAncestors(ctx context.Context, keys []string) (map[string]string, error) {
	if r.parent == nil {
		return nil, nil
	}
	keysIn := map[api.Scope][]string{}
	for _, key := range keys {
		scope, err := r.checkedScopeOf(key)
		if err != nil {
			return nil, err
		}
		keysIn[scope] = append(keysIn[scope], key)
	}
	streams, err := r.streams(ctx, slices.Collect(maps.Keys(keysIn)))
	if err != nil {
		return nil, err
	}
	lost := map[string]string{}
	isGone := map[api.Scope]bool{} // many streams may lie below one ancestor
	for _, s := range streams {
		if s == nil || s.lacking == 0 {
			continue
		}
		top := s.belowOutermostLacking()
		if _, known := isGone[top.scope]; !known {
			if isGone[top.scope], err = top.parentIsBuriedOrGone(ctx); err != nil {
				return nil, err
			}
		}
		if isGone[top.scope] {
			continue
		}
		for _, key := range keysIn[s.scope] {
			lost[key] = top.parent.resource.Name
		}
	}
	return lost, nil
}

// belowOutermostLacking is the stream, this one or one above it, whose parent is the outermost ancestor with no row.
func (s *Stream) belowOutermostLacking() *Stream {
	for s.lacking > 1 {
		s, _ = s.above()
	}
	return s
}

func (s *Stream) parentIsBuriedOrGone(ctx context.Context) (bool, error) {
	buried, err := s.buriedParents(ctx, []*Stream{s})
	if err != nil {
		return false, err
	}
	return buried[s.scope] || s.parentIsGone(ctx), nil
}
