package probe

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api"
)

// fieldSet holds the names or paths of fields.
type fieldSet map[string]bool

// String names the first few.
func (s fieldSet) String() string {
	names := slices.Sorted(maps.Keys(s))
	return strings.Join(atMost(5, names), ", ")
}

// getReads is one record as the list gave it, and as two GETs did.
type getReads struct{ listed, got, gotAgain api.Record }

// comparison sorts out how reads of the same versions differ. It has to see all repeated reads before it compares a
// list with a GET.
type comparison struct {
	scrub    func(record string) string
	declared api.Shape // for record.volatile and record.unordered

	volatile fieldSet // paths whose values differ though they are read in the same way
	signed   fieldSet // the same, but only in the queries of URLs within an array or a text
	mixed    fieldSet // the same, but only in some elements of an array
	shuffled fieldSet // arrays whose values differ only in their order
	listOnly fieldSet // top-level fields, like the next two: the GET has nothing in them
	getMore  fieldSet // the GET has more in them
	unequal  fieldSet // any other difference between list and GET
}

func newComparison(scrub func(string) string, declared api.Shape) *comparison {
	return &comparison{
		scrub:    scrub,
		declared: declared,
		volatile: fieldSet{},
		signed:   fieldSet{},
		mixed:    fieldSet{},
		shuffled: fieldSet{},
		listOnly: fieldSet{},
		getMore:  fieldSet{},
		unequal:  fieldSet{},
	}
}

// changes has none for two versions, whose difference is an edit.
func (c *comparison) changes(a, b api.Record) []api.Change {
	if !a.Stamp.Equal(b.Stamp) {
		return nil
	}
	changes := api.Compare(c.scrub(a.JSON), c.scrub(b.JSON), c.declared.Volatile...)
	return slices.DeleteFunc(changes, func(change api.Change) bool { return change.IsDeclared(c.declared.Volatile, c.declared.Unordered) })
}

// addRepeat takes two reads that were made in the same way.
func (c *comparison) addRepeat(first, second api.Record) {
	for _, change := range c.changes(first, second) {
		c.addQuirk(change, first)
	}
}

// addRepeats takes two reads of one list.
func (c *comparison) addRepeats(first sample, again []api.Record) {
	for _, second := range again {
		if record, found := first.find(second.Key); found {
			c.addRepeat(record, second)
		}
	}
}

// addQuirk takes a path for volatile only if that would hide no other change, as it would to a shuffled array's values.
func (c *comparison) addQuirk(change api.Change, record api.Record) {
	value := gjson.Get(record.JSON, change.Path).Str // "" within an array
	isOneURL := strings.HasPrefix(value, "http") && !strings.Contains(value, " ")
	switch {
	case change.Kind == api.Order:
		c.shuffled[change.Path] = true
	case change.Kind == api.SomeValues:
		c.mixed[change.Path] = true
	case change.Kind == api.URLQueries && !isOneURL:
		c.signed[change.Path] = true
	default:
		c.volatile[change.Path] = true
	}
}

func (c *comparison) varies(path string) bool {
	return c.volatile[path] || c.signed[path] || c.mixed[path]
}

func (c *comparison) addGets(reads []getReads) {
	for _, r := range reads {
		c.addRepeat(r.got, r.gotAgain)
	}
	for _, r := range reads {
		c.addListedAndGot(r.listed, r.got)
	}
}

func (c *comparison) addListedAndGot(listed, got api.Record) {
	for _, change := range c.changes(listed, got) {
		field := api.SplitPath(change.Path)[0]
		inList := gjson.Get(listed.JSON, gjson.Escape(field))
		inGet := gjson.Get(got.JSON, gjson.Escape(field))
		switch {
		case change.Kind == api.Order || c.varies(change.Path):
			c.addQuirk(change, listed)
		case api.IsEmpty(inGet) && !api.IsEmpty(inList):
			c.listOnly[field] = true
		case jsonSize(inGet) > jsonSize(inList):
			c.getMore[field] = true
		default:
			c.unequal[field] = true
		}
	}
}

// agrees reports whether list and GET give the same, apart from what is volatile or shuffled.
func (c *comparison) agrees() bool { return len(c.listOnly)+len(c.getMore)+len(c.unequal) == 0 }

// jsonSize is the length of a value's JSON, without spacing.
func jsonSize(value gjson.Result) int { return len(gjson.Get(value.Raw, "@ugly").Raw) }
