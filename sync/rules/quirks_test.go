package rules

import "testing"

func TestADeclaredUnorderedArrayExcusesOnlyItsOrder(t *testing.T) {
	quirks := &Quirks{DeclaredUnordered: []string{"tags"}, TestNothing: true}
	for record, want := range map[string]bool{
		`{"tags": ["b", "a"], "steps": [1, 2]}`: true,
		`{"tags": ["b", "c"], "steps": [1, 2]}`: false,
		`{"tags": ["b", "a"], "steps": [2, 1]}`: false,
	} {
		var read Read
		read.JSON = record
		if excused, err := quirks.Excuses(read, `{"tags": ["a", "b"], "steps": [1, 2]}`); excused != want || err != nil {
			t.Errorf("%s: excused is %v, with %v", record, excused, err)
		}
	}
}

func TestValuesThatTradePlacesAreAChangeUnlessTheyAreVolatile(t *testing.T) {
	quirks := &Quirks{DeclaredUnordered: []string{"fields"}, Declared: []string{"fields.place"}, TestNothing: true}
	const stored = `{"fields": [{"place": 1, "name": "paid", "on": true}, {"place": 2, "name": "refunded", "on": false}]}`
	for record, want := range map[string]bool{
		`{"fields": [{"place": 1, "name": "refunded", "on": false}, {"place": 2, "name": "paid", "on": true}]}`: true,
		`{"fields": [{"place": 1, "name": "refunded", "on": true}, {"place": 2, "name": "paid", "on": false}]}`: false,
		`{"fields": [{"place": 1, "name": "paid", "on": false}, {"place": 2, "name": "refunded", "on": true}]}`: false,
	} {
		var read Read
		read.JSON = record
		if excused, err := quirks.Excuses(read, stored); excused != want || err != nil {
			t.Errorf("%s: excused is %v, with %v", record, excused, err)
		}
	}
}

func TestADeclaredUnorderedArrayDoesNotExcuseTheOrderOfThoseWithinIt(t *testing.T) {
	quirks := &Quirks{DeclaredUnordered: []string{"stops", "line"}, TestNothing: true}
	for record, want := range map[string]bool{
		`{"stops": [{"at": [3, 4]}, {"at": [1, 2]}], "line": [[7, 8], [5, 6]]}`: true,
		`{"stops": [{"at": [2, 1]}, {"at": [3, 4]}], "line": [[5, 6], [7, 8]]}`: false,
		`{"stops": [{"at": [1, 2]}, {"at": [3, 4]}], "line": [[6, 5], [7, 8]]}`: false,
	} {
		var read Read
		read.JSON = record
		excused, err := quirks.Excuses(read, `{"stops": [{"at": [1, 2]}, {"at": [3, 4]}], "line": [[5, 6], [7, 8]]}`)
		if excused != want || err != nil {
			t.Errorf("%s: excused is %v, with %v", record, excused, err)
		}
	}
}

func TestADeclaredVolatileArrayMayComeInAnyOrder(t *testing.T) {
	quirks := &Quirks{Declared: []string{"tags"}, TestNothing: true}
	for record, want := range map[string]bool{
		`{"tags": ["b", "a"], "steps": [1, 2]}`: true,
		`{"tags": ["c"], "steps": [1, 2]}`:      true,
		`{"tags": ["b", "a"], "steps": [2, 1]}`: false,
	} {
		var read Read
		read.JSON = record
		if excused, err := quirks.Excuses(read, `{"tags": ["a", "b"], "steps": [1, 2]}`); excused != want || err != nil {
			t.Errorf("%s: excused is %v, with %v", record, excused, err)
		}
	}
}
