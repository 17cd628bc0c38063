package api

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"
)

// regroupedArrays finds the outermost arrays whose elements have traded values, as when one's "yes" has gone to another.
// By their paths alone, such values would seem only to have changed their order.
func regroupedArrays(a, b gjson.Result, known []Change) (paths []string) {
	changed := map[string]bool{}
	for _, change := range known {
		changed[change.Path] = !change.OrderOnly
	}
	first := arrayDigests{changed: changed, byPath: map[string]uint64{}}
	second := arrayDigests{changed: changed, byPath: map[string]uint64{}}
	first.find("", a)
	second.find("", b)
	for path, digest := range first.byPath {
		if other, found := second.byPath[path]; found && other != digest {
			paths = append(paths, path)
		}
	}
	return paths
}

// arrayDigests holds a digest of each outermost array, which no order of elements or keys alters.
type arrayDigests struct {
	changed map[string]bool // paths to leave out: their values differ anyway, and may do so on every read
	byPath  map[string]uint64
}

func (d arrayDigests) find(path string, value gjson.Result) {
	switch {
	case value.IsArray():
		d.byPath[path] = d.digest(path, value)
	case value.IsObject():
		for key, inner := range value.ForEach {
			d.find(pathBelow(path, key.Str), inner)
		}
	}
}

func (d arrayDigests) digest(path string, value gjson.Result) uint64 {
	if d.changed[path] {
		return 0
	}
	if value.Type != gjson.JSON {
		return xxhash.Sum64String(path + "\x00" + plainValue(value))
	}
	var sum uint64
	for key, inner := range value.ForEach {
		innerPath := path
		if value.IsObject() {
			innerPath = pathBelow(path, key.Str)
		}
		sum += d.digest(innerPath, inner)
	}
	// Without a hash of its own, a part of the sum could move to another element unnoticed.
	return xxhash.Sum64(binary.BigEndian.AppendUint64(nil, sum))
}
