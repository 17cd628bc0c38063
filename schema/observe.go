package schema

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api"
)

// maxFieldBytes keeps a field's name within what an index entry holds.
const maxFieldBytes = 1000

// News is what some records show that a layout does not know yet. Its zero value is empty.
type News struct {
	ids      kinds              // that are new
	overflow bool               // a field has found no room
	fields   []*field           // that are new, or have a new kind of value
	byID     map[fieldID]*field // the same fields
	added    map[*part]int      // how many of them each part does not have yet
}

// Any reports whether there is anything to learn.
func (n *News) Any() bool { return n.ids != 0 || n.overflow || len(n.fields) > 0 }

// AboutIDs reports whether ids have come in a new form.
func (n *News) AboutIDs() bool { return n.ids != 0 }

// HasLearned reports whether there is news, and the layout has all of it by now.
func (l *Layout) HasLearned(news *News) bool {
	isUnknown := func(f *field) bool {
		known := l.parts[f.Part].labelled(f.Label)
		return known == nil || f.Kinds&^known.Kinds != 0
	}
	return news.Any() && !news.overflow && news.ids&^l.idKinds == 0 && !slices.ContainsFunc(news.fields, isUnknown)
}

// Observe adds what one record shows. Since it passes over every top-level field, it also reports whether the IDField or
// the StampField comes more than once.
func (l *Layout) Observe(news *News, record string, integerID bool) (repeats bool) {
	id := kindString
	if integerID && !l.pinsIDAsText() {
		id = kindNumber
	}
	news.ids |= id &^ l.idKinds
	return l.ObserveFields(news, record)
}

// ObserveFields is Observe for a record whose id is known already.
func (l *Layout) ObserveFields(news *News, record string) (repeats bool) {
	repeats = l.observeObject(news, l.Main.part, gjson.Parse(record))
	for _, r := range l.Arrays {
		array := api.LastAt(record, r.Array)
		if array.IsArray() {
			array.ForEach(func(_, element gjson.Result) bool {
				l.observeObject(news, r.part, element)
				return true
			})
		}
	}
	return repeats
}

func (l *Layout) observeObject(news *News, p *part, object gjson.Result) (repeats bool) {
	if !object.IsObject() {
		l.observeValue(news, p, p.scalar, nil, object)
		return false
	}
	if p.scalar != nil { // it reads whole elements, this one too
		l.observeValue(news, p, p.scalar, nil, object)
	}
	var ids, stamps int
	for member := range api.Members(object.Raw) {
		switch member.Name {
		case l.IDField:
			ids++
		case l.StampField:
			stamps++
		}
		known := p.byKey[member.Name]
		hasColumn := known != nil || p.name != recordPart || !l.shownAlready(member.Name)
		if hasColumn && !known.takesAll() {
			l.observeValue(news, p, known, &member.Name, member.Value())
		}
	}
	return ids > 1 || stamps > 1
}

// needsColumn is false for a pin on the record's id or update time, which every table has.
func (s Spec) needsColumn(pinned field) bool {
	return pinned.Part != recordPart || pinned.onlyByPin() || !s.shownAlready(pinned.Path[0])
}

func (s Spec) pinsIDAsText() bool { return slices.Contains(s.Pins, Pin{Path: s.IDField, Type: Text}) }

// shownAlready is true for the top-level fields that the columns id and updated_at show.
func (s Spec) shownAlready(key string) bool {
	return key == s.IDField || key == "updated_at" && s.StampField == key
}

// takesAll is true for a field that has had text, since any value fits its column.
func (f *field) takesAll() bool { return f != nil && f.Kinds&kindString != 0 }

// observeValue notes the value of a field, or with no key that of a whole element.
func (l *Layout) observeValue(news *News, p *part, known *field, key *string, value gjson.Result) {
	if known.takesAll() {
		return
	}
	kind := kindOf(value)
	if known != nil && (kind == kindBlank || known.Kinds&kind != 0) {
		return
	}
	f := field{Part: p.name, Label: scalarLabel, Path: []string{}}
	if key != nil {
		f.Label = keyMark + *key
		f.Path = []string{f.Label[len(keyMark):]} // the key itself would keep its whole page in memory
	}
	if noted := news.byID[f.id()]; noted != nil {
		noted.Kinds |= kind
		return
	}
	if news.byID == nil {
		news.byID = map[fieldID]*field{}
		news.added = map[*part]int{}
	}
	if known == nil {
		if len(p.fields)+news.added[p] >= MaxColumns || len(f.Label) > maxFieldBytes {
			news.overflow = !l.Overflow
			return
		}
		news.added[p]++
	}
	f.Kinds = kind
	news.fields = append(news.fields, &f)
	news.byID[f.id()] = &f
}
