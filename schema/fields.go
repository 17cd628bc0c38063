package schema

import (
	"slices"
	"strings"

	"github.com/lib/pq"
)

// A field is what the records call for, and a Column is what a table has. Reshape makes the columns follow the fields.

// part is the record itself, or the elements of one of its arrays. The main and the history table share the record's.
type part struct {
	name   string   // recordPart, or the array's path as the spec has it
	array  []string // that path in steps
	fields []*field
	byKey  map[string]*field // the top-level fields
	scalar *field            // an element that is no object
}

// recordPart names the part that is the record itself.
const recordPart = ""

// field is a row of the table `fields`.
type field struct {
	Part  string
	Label string // tells it from the part's other fields
	Name  string // of its column
	Path  pq.StringArray
	Kinds kinds

	pin Type // "" unless the spec pins it
}

// A field's label has one of these forms. They are stored.
const (
	keyMark     = "."     // and then a top-level key
	pinMark     = ":"     // and then the name or the deep path that a pin gave it
	scalarLabel = "value" // for an element that is no object
)

// fieldID identifies a field within its resource.
type fieldID struct{ part, label string }

func (f *field) id() fieldID { return fieldID{f.Part, f.Label} }

// onlyByPin is true for a field that no record would call for.
func (f *field) onlyByPin() bool { return strings.HasPrefix(f.Label, pinMark) }

// column is the one that the field calls for.
func (f *field) column() Column {
	c := Column{Name: f.Name, Target: f.Name, Path: f.Path, Type: f.pin, State: live, pinned: f.pin != ""}
	if !c.pinned {
		c.Type = f.Kinds.narrowest()
	}
	return c
}

// isServedBy reports whether a column has the path and the type that the field calls for.
func (f *field) isServedBy(c Column) bool {
	wanted := f.column()
	return c.Type == wanted.Type && slices.Equal(c.Path, wanted.Path)
}

func (p *part) add(f *field) {
	p.fields = append(p.fields, f)
	if key, isTopLevel := strings.CutPrefix(f.Label, keyMark); isTopLevel {
		p.byKey[key] = f
	} else if f.Label == scalarLabel {
		p.scalar = f
	}
}

func (p *part) has(label string) bool { return p.labelled(label) != nil }

// labelled is the field with a label, or nil. A part that the spec has given up is nil itself.
func (p *part) labelled(label string) *field {
	if p == nil {
		return nil
	}
	if i := slices.IndexFunc(p.fields, func(f *field) bool { return f.Label == label }); i >= 0 {
		return p.fields[i]
	}
	return nil
}

// named is the field whose column has a name, or nil.
func (p *part) named(name string) *field {
	if i := slices.IndexFunc(p.fields, func(f *field) bool { return f.Name == name }); i >= 0 {
		return p.fields[i]
	}
	return nil
}
