package api

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// contentKey is the key of records that have no id.
type contentKey struct {
	ignored   []string
	unordered []string
}

func (s Shape) contentKey() contentKey {
	return contentKey{
		ignored:   slices.Sorted(slices.Values(slices.Concat(s.Volatile, s.Excluded))),
		unordered: slices.Sorted(slices.Values(s.Unordered)),
	}
}

// name differs whenever the keys may.
func (k contentKey) name() string {
	name := "content"
	if len(k.ignored) > 0 {
		name += " without " + strings.Join(k.ignored, ", ")
	}
	if len(k.unordered) > 0 {
		name += " in any order of " + strings.Join(k.unordered, ", ")
	}
	return "(" + name + ")"
}

func (k contentKey) of(record gjson.Result) string {
	digest := sha256.New()
	k.write(digest, record, "", false)
	return fmt.Sprintf("%.16x", digest.Sum(nil))
}

// write spells equal content alike, whatever its spacing, its order of keys and its spelling of numbers.
func (k contentKey) write(to io.Writer, value gjson.Result, prefix string, inAnyOrder bool) {
	write := func(format string, args ...any) { _, _ = fmt.Fprintf(to, format, args...) } // a digest takes anything
	switch {
	case value.IsArray() && inAnyOrder:
		var elements []string
		for _, element := range value.Array() {
			var text strings.Builder
			k.write(&text, element, prefix, false)
			elements = append(elements, text.String())
		}
		slices.Sort(elements)
		write("[%s]", strings.Join(elements, ""))
	case value.IsArray():
		write("[")
		for _, element := range value.Array() {
			k.write(to, element, prefix, false)
		}
		write("]")
	case value.IsObject():
		write("{")
		fields := value.Map()
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			path := prefix + strings.ReplaceAll(name, ".", `\.`)
			if !Covers(k.ignored, path) {
				write("%+q:", name)
				k.write(to, fields[name], path+".", Change{path, Order}.IsDeclared(nil, k.unordered))
			}
		}
		write("}")
	case value.Type == gjson.String:
		write("%+q,", value.Str)
	case value.Type == gjson.Number:
		write("%s,", plainNumber(value))
	default:
		write("%s,", value.Raw)
	}
}
