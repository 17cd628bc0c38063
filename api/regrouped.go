package api

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"
)

// regroupedArrays finds the outermost arrays whose elements have traded values, as when one's "yes" has gone to another.
// By their paths alone, such values would seem only to have changed their order.
func regroupedArrays(a, b gjson.Result, known []Change, volatile []string) (paths []string) {
	d := digester{volatile: volatile, isLeftOut: map[string]bool{}}
	for _, change := range known {
		if !change.OrderOnly {
			d.isLeftOut[change.Path] = true
		}
	}
	first, second := map[string]uint64{}, map[string]uint64{}
	d.addArrays(first, "", a)
	d.addArrays(second, "", b)
	for path, digest := range first {
		if other, found := second[path]; found && other != digest {
			paths = append(paths, path)
		}
	}
	return paths
}

// digester makes digests that no order of elements or keys alters. It leaves out the paths that are volatile, or whose
// values differ anyway.
type digester struct {
	volatile  []string
	isLeftOut map[string]bool // by path, as far as it is known
}

// addArrays notes the digest of each outermost array, by its path.
func (d digester) addArrays(digests map[string]uint64, path string, value gjson.Result) {
	switch {
	case value.IsArray():
		digests[path] = d.digest(path, value)
	case value.IsObject():
		for key, inner := range value.ForEach {
			d.addArrays(digests, pathBelow(path, key.Str), inner)
		}
	}
}

func (d digester) digest(path string, value gjson.Result) uint64 {
	if _, known := d.isLeftOut[path]; !known {
		d.isLeftOut[path] = Covers(d.volatile, path)
	}
	if d.isLeftOut[path] {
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
