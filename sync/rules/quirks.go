package rules

import (
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/apimirror/apimirror/api"
)

// Quirks are the ways in which a resource's content differs between reads although nothing has changed. A value is not
// changed once it is in use.
type Quirks struct {
	Declared          []string     // patterns of volatile paths, from the configuration
	DeclaredUnordered []string     // and those of arrays whose order says nothing
	Habitual          []api.Change // those that reads of one version have shown
	ListOnly          []string     // top-level fields that the GET lacks

	ComparesGets bool     // rows are written by both a list and a GET
	InDoubt      bool     // Habitual holds only for the paths that have been tested since
	Tested       []string // paths that need no further test
	TestNothing  bool
}

// Clone is a copy that may be changed.
func (q *Quirks) Clone() *Quirks {
	clone := *q
	clone.Habitual = slices.Clone(q.Habitual)
	clone.ListOnly = slices.Clone(q.ListOnly)
	return &clone
}

// Puzzle is a difference between a read and its row that only further reads can explain.
type Puzzle struct {
	Key     string
	Changes []api.Change // they may be volatile
	Lacking []string     // top-level fields that the list may have and the GET lack
}

func (*Puzzle) Error() string { return "a record has to be read again before it can be compared" }

// Paths lists what solving the puzzle tests.
func (p *Puzzle) Paths() (paths []string) {
	for _, change := range p.Changes {
		paths = append(paths, testName(change))
	}
	for _, field := range p.Lacking {
		paths = append(paths, "lacking "+field)
	}
	return paths
}

func testName(change api.Change) string { return string(change.Kind) + " " + change.Path }

func (q *Quirks) needsTest(name string) bool {
	return !q.TestNothing && !slices.Contains(q.Tested, name)
}

// Excuses reports whether a read that differs from its row, with the same update time, is no change. The error is a
// *Puzzle if that cannot be said yet.
func (q *Quirks) Excuses(read Read, stored string) (bool, error) {
	changes := api.Compare(stored, read.JSON, q.Declared...)
	onlyVolatileHasMoved := len(changes) == 0 && len(api.Compare(stored, read.JSON)) > 0
	excused := len(changes) > 0 || onlyVolatileHasMoved
	puzzle := &Puzzle{Key: read.Key}
	for _, change := range changes {
		if change.IsDeclared(q.Declared, q.DeclaredUnordered) {
			continue
		}
		excused = excused && slices.Contains(q.Habitual, change)
		for _, suspect := range q.suspects(change) {
			if q.needsTest(testName(suspect)) && !slices.Contains(puzzle.Changes, suspect) {
				puzzle.Changes = append(puzzle.Changes, suspect)
			}
		}
	}
	if read.ByGet {
		puzzle.Lacking = q.untestedLacks(api.Emptied(stored, read.JSON))
	} else {
		puzzle.Lacking = q.untestedLacks(api.Emptied(read.JSON, stored))
	}
	if len(puzzle.Changes)+len(puzzle.Lacking) > 0 {
		return false, puzzle
	}
	return excused, nil
}

// suspects lists what a change gives reason to test: itself, and in doubt all that was habitual at its path.
func (q *Quirks) suspects(change api.Change) (suspects []api.Change) {
	mayBeHabitual := change.Kind != api.SomeValues // to excuse it would hide edits of the values that stay
	if mayBeHabitual && !slices.Contains(q.Habitual, change) {
		suspects = append(suspects, change)
	}
	for _, habitual := range q.Habitual {
		if q.InDoubt && habitual.Path == change.Path {
			suspects = append(suspects, habitual)
		}
	}
	return suspects
}

func (q *Quirks) untestedLacks(fields []string) []string {
	return slices.DeleteFunc(fields, func(field string) bool {
		return !q.ComparesGets || slices.Contains(q.ListOnly, field) || !q.needsTest("lacking "+field)
	})
}

// Complete gives a GET's record the stored values of the fields that only the list has. The error is a *Puzzle if the GET
// has emptied another array or object, since that is how such a field first shows.
func (q *Quirks) Complete(read Read, stored string) (string, error) {
	record := read.JSON
	var emptied []string
	for _, field := range api.Emptied(stored, record) {
		value := gjson.Get(stored, gjson.Escape(field))
		if slices.Contains(q.ListOnly, field) {
			record, _ = sjson.SetRaw(record, gjson.Escape(field), value.Raw) // it fails only for an empty path, which is no field
		} else if value.Type == gjson.JSON {
			emptied = append(emptied, field)
		}
	}
	if lacking := q.untestedLacks(emptied); len(lacking) > 0 {
		return "", &Puzzle{Key: read.Key, Lacking: lacking}
	}
	return record, nil
}
