package pg

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/lib/pq/oid"

	"github.com/apimirror/apimirror/api"
)

// Records makes a text[] of valid JSON that the server is to cast to jsonb. It puts each object's fields in the order in
// which jsonb stores them, since sorting them takes the server four tenths of the cast's time.
func Records[T any](items []T, json func(T) string) Array {
	size := 0
	for _, item := range items {
		size += len(json(item))
	}
	array := arrayHeader(oid.T_text, len(items), size)
	var sorter fieldSorter
	for _, item := range items {
		lengthAt := len(array)
		array = append(array, 0, 0, 0, 0)
		array = sorter.appendSorted(array, json(item))
		binary.BigEndian.PutUint32(array[lengthAt:], uint32(len(array)-lengthAt-4))
	}
	return array
}

// fieldSorter remembers the last object's order. The next one nearly always has the same fields.
type fieldSorter struct {
	fields, previous []api.Member
	order            []int // indexes into fields
}

func (s *fieldSorter) appendSorted(to []byte, json string) []byte {
	if !strings.HasPrefix(json, "{") {
		return append(to, json...)
	}
	s.fields, s.previous = s.previous[:0], s.fields
	s.fields = slices.AppendSeq(s.fields, api.Members(json))
	if !slices.EqualFunc(s.fields, s.previous, func(a, b api.Member) bool { return a.Name == b.Name }) {
		s.sort()
	}
	to = append(to, '{')
	for n, i := range s.order {
		if n > 0 {
			to = append(to, ',')
		}
		to = append(to, s.fields[i].RawName...)
		to = append(to, ':')
		to = append(to, s.fields[i].Raw...)
	}
	return append(to, '}')
}

// sort puts shorter names first. A name that occurs twice keeps its order, since jsonb takes its last value.
func (s *fieldSorter) sort() {
	s.order = s.order[:0]
	for i := range s.fields {
		s.order = append(s.order, i)
	}
	slices.SortFunc(s.order, func(i, j int) int {
		a, b := s.fields[i].Name, s.fields[j].Name
		return cmp.Or(len(a)-len(b), strings.Compare(a, b), i-j)
	})
}
