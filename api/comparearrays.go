package api

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"
)

// compareArrays finds what the values at each path do not show: an array in another order, and elements that have traded
// values, as when one's "yes" has gone to another.
func compareArrays(a, b gjson.Result, known []Change, volatile []string) (changes []Change) {
	d := digester{volatile: volatile, isLeftOut: map[string]bool{}, hasQueries: map[string]bool{}}
	for _, change := range known {
		if change.Kind == URLQueries {
			d.hasQueries[change.Path] = true
		} else {
			d.isLeftOut[change.Path] = true
		}
	}
	first, second := arraysByPath{}, arraysByPath{}
	d.digest(first, "", "", a)
	d.digest(second, "", "", b)
	for path, arrays := range first {
		others := second[path]
		switch {
		case others == nil:
		case !haveSame(arrays.unordered, others.unordered):
			changes = append(changes, Change{path, SomeValues})
		case !haveSame(arrays.ordered, others.ordered):
			changes = append(changes, Change{path, Order})
		}
	}
	return changes
}

func haveSame(a, b []uint64) bool {
	slices.Sort(a)
	slices.Sort(b)
	return slices.Equal(a, b)
}

// arrayDigests has two digests for each array at one path. Neither depends on the order of the arrays within it.
type arrayDigests struct{ unordered, ordered []uint64 }

// arraysByPath has an array that lies directly within another under that one's path with "[]".
type arraysByPath map[string]*arrayDigests

// digester leaves out the paths that are volatile, or whose values differ anyway.
type digester struct {
	volatile   []string
	isLeftOut  map[string]bool // by path, as far as it is known
	hasQueries map[string]bool // the paths whose URLs count without their queries
}

// digest gives one that no order of elements or keys alters, and notes the arrays that it meets. An array goes by name.
func (d digester) digest(arrays arraysByPath, path, name string, value gjson.Result) uint64 {
	switch {
	case d.leavesOut(path):
		return 0
	case value.IsArray():
		return d.digestArray(arrays, path, name, value)
	case value.IsObject():
		var sum uint64
		for key, inner := range value.ForEach {
			below := pathBelow(path, key.Str)
			sum += d.digest(arrays, below, below, inner)
		}
		return hashOfSum(sum)
	case d.hasQueries[path]:
		return xxhash.Sum64String(path + "\x00" + withoutQueries(plainValue(value)))
	default:
		return xxhash.Sum64String(path + "\x00" + plainValue(value))
	}
}

func (d digester) digestArray(arrays arraysByPath, path, name string, array gjson.Result) uint64 {
	var sum uint64
	var sequence []byte
	for _, element := range array.ForEach {
		digest := d.digest(arrays, path, name+"[]", element)
		sum += digest
		sequence = binary.BigEndian.AppendUint64(sequence, digest)
	}
	if arrays[name] == nil {
		arrays[name] = &arrayDigests{}
	}
	found := arrays[name]
	found.unordered = append(found.unordered, sum)
	found.ordered = append(found.ordered, xxhash.Sum64(sequence))
	return hashOfSum(sum)
}

// hashOfSum keeps a part of one sum from moving to another unnoticed.
func hashOfSum(sum uint64) uint64 { return xxhash.Sum64(binary.BigEndian.AppendUint64(nil, sum)) }

func (d digester) leavesOut(path string) bool {
	isLeftOut, known := d.isLeftOut[path]
	if !known {
		isLeftOut = path != "" && Covers(d.volatile, path)
		d.isLeftOut[path] = isLeftOut
	}
	return isLeftOut
}
