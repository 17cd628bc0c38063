package api

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// The guesses in this file read one answer. They fill in a first configuration, and suggest values in errors.

// plainKey keeps text of the provider's out of errors, unless it looks like a field's name.
var plainKey = regexp.MustCompile(`^[@$A-Za-z_][\w.@$-]{0,39}$`)

// eachField visits an object's fields by their paths: its own first, then those of the objects within it.
func eachField(object gjson.Result, depth int, visit func(path, name string, value gjson.Result)) {
	type nested struct {
		prefix string
		object gjson.Result
	}
	for level := []nested{{"", object}}; depth > 0; depth-- {
		var next []nested
		for _, n := range level {
			n.object.ForEach(func(key, value gjson.Result) bool {
				if plainKey.MatchString(key.Str) {
					visit(n.prefix+gjson.Escape(key.Str), key.Str, value)
					if value.IsObject() {
						next = append(next, nested{n.prefix + gjson.Escape(key.Str) + ".", value})
					}
				}
				return true
			})
		}
		level = next
	}
}

// folded makes "updatedAt", "updated_at" and "Updated-At" equal.
func folded(name string) string {
	return strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(name))
}

func suggest(value string, found bool) string {
	if !found {
		return ""
	}
	return fmt.Sprintf(", which should perhaps be %q", value)
}

// guessItems finds the longest list of objects.
func guessItems(answer string) (path string, found bool) {
	root := gjson.Parse(answer)
	if root.IsArray() {
		return "", true
	}
	longest := -1
	eachField(root, 3, func(at, _ string, value gjson.Result) {
		if items := value.Array(); value.IsArray() && len(items) > longest && (len(items) == 0 || items[0].IsObject()) {
			path, longest = at, len(items)
		}
	})
	return path, longest >= 0
}

// guessID finds the id, and the object around the record if there is one.
func guessID(item string) (wrapper, id string) {
	best := -1
	eachField(gjson.Parse(item), 2, func(path, name string, value gjson.Result) {
		rank := 1 + slices.Index([]string{"name", "slug", "code", "key", "number", "pk", "sid", "gid", "guid", "uid", "uuid", "id"}, folded(name))
		if rank == 0 && !strings.HasSuffix(folded(name), "id") || scalar(value) == "" {
			return
		}
		outer := strings.TrimSuffix(strings.TrimSuffix(path, gjson.Escape(name)), ".")
		if outer == "" {
			rank += 100
		}
		if rank > best {
			wrapper, id, best = outer, gjson.Escape(name), rank
		}
	})
	return wrapper, id
}

// guessWrapper finds where a GET's answer has the record with the given id.
func guessWrapper(answer, idPath, id string) (wrapper string) {
	eachField(gjson.Parse(answer), 2, func(path, _ string, value gjson.Result) {
		if scalar(at(answer, wrapper).Get(idPath)) != id && scalar(value.Get(idPath)) == id {
			wrapper = path
		}
	})
	return wrapper
}

func suggestID(item string) string {
	wrapper, id := guessID(item)
	if wrapper != "" {
		return "list.item" + suggest(wrapper, true)
	}
	return "record.id" + suggest(id, id != "") + ", and list.item"
}

var (
	updatedName = regexp.MustCompile(`updat|modif|chang|edit|mtime`)
	timeFormats = []string{
		FormatRFC3339, FormatEpochSeconds, FormatEpochMillis,
		"2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 -0700", "2006-01-02T15:04:05", "2006-01-02 15:04:05",
	}
)

// guessStamp finds the update time and its format.
func guessStamp(item string) (path, format string) {
	eachField(gjson.Parse(item), 2, func(at, name string, value gjson.Result) {
		// Of a local time and one in UTC, the second needs no zone.
		utc := strings.HasPrefix(at, path) && (strings.HasSuffix(folded(name), "gmt") || strings.HasSuffix(folded(name), "utc"))
		better := path == "" || utc || at == name && strings.Contains(folded(name), "updat") && !strings.Contains(folded(path), "updat")
		// The time of a related object, such as an author, is not the record's.
		own := at == name || slices.Contains([]string{"attributes", "meta", "metadata", "fields", "sys", "properties"}, strings.TrimSuffix(at, "."+name))
		if !better || !own || !updatedName.MatchString(folded(name)) {
			return
		}
		for _, candidate := range timeFormats {
			if t, ok := newTimeFormat(candidate, "UTC").parse(scalar(value)); ok && t.Year() > 1990 && t.Year() < 2200 {
				path, format = at, candidate
				return
			}
		}
	})
	return path, format
}

// guessNext finds the way to the next page in an answer that has one.
func guessNext(answer listAnswer) (paging, next, more string) {
	eachField(gjson.Parse(answer.envelope), 3, func(path, name string, value gjson.Result) {
		text, word := scalar(value), folded(name)
		switch {
		case value.IsBool() && (strings.Contains(word, "more") || strings.Contains(word, "hasnext")):
			more = path
		case value.IsBool() && (word == "islast" || word == "endofstream"):
			more = "!" + path
		case next != "" || text == "" || strings.Contains(word, "prev") || strings.Contains(word, "start"):
		case strings.Contains(folded(path), "next") && (strings.HasPrefix(text, "http") || strings.HasPrefix(text, "/")):
			paging, next = PagingNextURL, path
		case value.Type == gjson.String && (strings.Contains(folded(path), "next") || strings.Contains(word, "cursor") || word == "after" || word == "continue"):
			paging, next = PagingCursor, path
		}
	})
	if nextLink(answer.header.Values("Link")) != "" {
		return PagingLink, "", more
	}
	return paging, next, more
}

func (l *lister) suggestPaging(answer listAnswer) string {
	paging, next, _ := guessNext(answer)
	return l.key("paging") + suggest(paging, paging != "" && paging != l.Paging) + ", " + l.key("next") + suggest(next, next != "" && next != l.Next)
}

// guessTotal finds where an answer counts the whole list.
func guessTotal(answer listAnswer) (total string) {
	plausible := func(path string) bool {
		n, err := strconv.Atoi(scalar(answer.find(path)))
		return total == "" && err == nil && n >= len(answer.items)
	}
	for _, header := range []string{"X-Total-Count", "X-Total", "X-WP-Total", "X-Pagination-Total-Count", "Total-Count", "Total"} {
		if plausible("header:" + header) {
			total = "header:" + header
		}
	}
	for _, words := range [][]string{{"total", "totalcount", "totalitems", "totalresults", "totalelements", "totalsize", "totalentries", "totalrecords"}, {"count"}} {
		eachField(gjson.Parse(answer.envelope), 3, func(path, name string, _ gjson.Result) {
			if slices.Contains(words, folded(name)) && plausible(path) {
				total = path
			}
		})
	}
	return total
}
