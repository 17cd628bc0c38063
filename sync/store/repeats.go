package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apimirror/apimirror/api"
)

// identifyingPaths are those from which a record's key and stamp are read.
func (x *txn) identifyingPaths() []string {
	dialect := &x.table.Resource.Dialect
	return slices.Concat(dialect.Record.KeyPaths(), dialect.StampPaths())
}

// observesAll reports whether Observe notices a repeat at each of the paths, which spares most records a pass of their own.
func (x *txn) observesAll(paths []string) bool {
	isUnobserved := func(path string) bool {
		return strings.Contains(path, ".") || path != x.IDField && path != x.StampField
	}
	return !slices.ContainsFunc(paths, isUnobserved)
}

// ambiguity is the problem of a record whose key or stamp could disagree with its _raw, or "".
func ambiguity(record string, paths []string) string {
	for _, path := range paths {
		if api.HasTwoValues(record, path) {
			return fmt.Sprintf("it gives %q twice, with different values (the provider has to correct it)", path)
		}
	}
	return ""
}
