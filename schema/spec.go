package schema

import (
	"slices"
	"strings"

	"github.com/apimirror/apimirror/api"
)

// Spec is what the configuration says about a resource's tables.
type Spec struct {
	Name       string
	Accounts   bool     `json:",omitempty"`
	Parent     string   `json:",omitempty"`
	Above      []string `json:",omitempty"` // the ancestors of the parent, the root first
	IDField    string   // shown as id, so it needs no other column
	StampField string   // likewise for updated_at
	Pins       []Pin    `json:",omitempty"`
	Children   []string `json:",omitempty"` // paths of the arrays that get tables
	History    bool     `json:",omitempty"`
	Exclude    []string `json:",omitempty"`
	Hash       []string `json:",omitempty"`

	Comments map[string]string `json:",omitempty"` // for the columns, by a field's path
}

// Pin fixes a column's type. Name, if set, gives the path a column of its own.
type Pin struct {
	Path string
	Name string `json:",omitempty"`
	Type Type
}

// Type is how a column reads a JSON value.
type Type string

// The types. Only a pin gives an epoch type.
const (
	Text         Type = "text"
	Boolean      Type = "boolean"
	Numeric      Type = "numeric"
	Date         Type = "date"
	Timestamptz  Type = "timestamptz"
	JSONB        Type = "jsonb"
	EpochSeconds Type = "epoch_seconds"
	EpochMillis  Type = "epoch_millis"
)

// Types lists what a pin may name.
var Types = []string{string(Text), string(Boolean), string(Numeric), string(Date), string(Timestamptz), string(JSONB), string(EpochSeconds), string(EpochMillis)}

func (t Type) sql() string {
	if t == EpochSeconds || t == EpochMillis {
		return string(Timestamptz)
	}
	return string(t)
}

// ChildName is the name of the table for one of the spec's arrays.
func (s Spec) ChildName(path string) string { return s.Name + "_" + snakeCase(path) }

// HistoryName is the name of the history table.
func (s Spec) HistoryName() string { return s.Name + "_history" }

// TableNames lists the tables that the spec calls for.
func (s Spec) TableNames() []string {
	names := []string{s.Name}
	if s.History {
		names = append(names, s.HistoryName())
	}
	for _, path := range s.Children {
		names = append(names, s.ChildName(path))
	}
	return names
}

// place finds the part that a path lies in, and the rest of the path within it.
func (s Spec) place(path string) (part string, steps []string) {
	steps = api.SplitPath(path)
	for _, child := range s.Children {
		prefix := api.SplitPath(child)
		if len(steps) > len(prefix) && slices.Equal(steps[:len(prefix)], prefix) {
			return child, steps[len(prefix):]
		}
	}
	return recordPart, steps
}

// pinned is the field that a pin describes.
func (s Spec) pinned(pin Pin) field {
	part, steps := s.place(pin.Path)
	f := field{Part: part, Label: keyMark + steps[0], Path: steps, pin: pin.Type}
	if pin.Name != "" {
		f.Label = pinMark + pin.Name
	} else if len(steps) > 1 {
		f.Label = pinMark + strings.Join(steps, ".")
	}
	return f
}

// Reveals lists the paths that an earlier spec hid, and that this one hides less.
func (s Spec) Reveals(before Spec) []string {
	return slices.Concat(uncovered(before.Exclude, s.Exclude), uncovered(before.Hash, slices.Concat(s.Hash, s.Exclude)))
}

func uncovered(paths, by []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.ContainsFunc(by, func(outer string) bool { return Covers(outer, path) })
	})
}

// Covers reports whether a path is another, or leads to it. In the first, `*` is any key.
func Covers(outer, inner string) bool {
	outerSteps, innerSteps := api.SplitPath(outer), api.SplitPath(inner)
	if len(outerSteps) > len(innerSteps) {
		return false
	}
	return slices.EqualFunc(outerSteps, innerSteps[:len(outerSteps)], func(a, b string) bool { return a == b || a == "*" })
}
