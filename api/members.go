package api

import (
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Member is a field of an object, or an element of an array.
type Member struct {
	Name    string // "" for an element
	RawName string // as it is written, with its quotes
	Raw     string // its JSON
	Index   int    // where that begins
}

// Value parses the member.
func (m Member) Value() gjson.Result {
	value := gjson.Parse(m.Raw)
	value.Index = m.Index
	return value
}

// Members yields those of a valid JSON object or array. Every listed record passes through here several times, and
// gjson, which looks at each byte of a string, takes three times as long.
func Members(text string) iter.Seq[Member] {
	return func(yield func(Member) bool) {
		i := skipSeparators(text, 0)
		if i == len(text) || text[i] != '{' && text[i] != '[' {
			return
		}
		isObject := text[i] == '{'
		for i = skipSeparators(text, i+1); i < len(text) && text[i] != '}' && text[i] != ']'; {
			var member Member
			if isObject {
				end := endOfString(text, i)
				member.RawName = text[i:end]
				member.Name = unquote(member.RawName)
				i = skipSeparators(text, end)
			}
			end := endOfValue(text, i)
			member.Raw = text[i:end]
			member.Index = i
			if !yield(member) {
				return
			}
			i = skipSeparators(text, end)
		}
	}
}

// MembersAt is At, with the value's members. It passes over an outermost array once, where At and Members would twice.
func MembersAt(text, path string) (value gjson.Result, members []Member) {
	start, isArray := startOfArray(text, path)
	if !isArray {
		value = At(text, path)
		return value, slices.Collect(Members(value.Raw))
	}
	end := start + 1
	for member := range Members(text[start:]) {
		members = append(members, member)
		end = start + member.Index + len(member.Raw)
	}
	end = skipSeparators(text, end) + 1
	return gjson.Result{Type: gjson.JSON, Raw: text[start:end], Index: start}, members
}

// startOfArray finds a field of the outermost object, if it is an array.
func startOfArray(text, name string) (i int, found bool) {
	i = skipSeparators(text, 0)
	if name == "" || !isPlainName(name) || !strings.HasPrefix(text[i:], "{") {
		return 0, false
	}
	for i = skipSeparators(text, i+1); text[i] != '}'; i = skipSeparators(text, endOfValue(text, i)) {
		end := endOfString(text, i)
		isWanted := unquote(text[i:end]) == name
		i = skipSeparators(text, end)
		if isWanted {
			return i, text[i] == '['
		}
	}
	return 0, false
}

func unquote(quoted string) string {
	if len(quoted) < 2 || strings.IndexByte(quoted, '\\') >= 0 {
		return gjson.Parse(quoted).Str
	}
	return quoted[1 : len(quoted)-1]
}

func isSeparator(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

func skipSeparators(text string, i int) int {
	for i < len(text) && isSeparator(text[i]) {
		i++
	}
	return i
}

// endOfValue is the index behind the value that begins at i.
func endOfValue(text string, i int) int {
	if i == len(text) {
		return i
	}
	switch text[i] {
	case '"':
		return endOfString(text, i)
	case '{', '[':
		return endOfContainer(text, i)
	}
	for i < len(text) && !isSeparator(text[i]) && text[i] != '}' && text[i] != ']' {
		i++
	}
	return i
}

func endOfContainer(text string, i int) int {
	for depth := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = endOfString(text, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

func endOfString(text string, i int) int {
	for {
		distance := strings.IndexByte(text[i+1:], '"')
		if distance < 0 {
			return len(text)
		}
		i += 1 + distance
		if !isEscaped(text, i) {
			return i + 1
		}
	}
}

// isEscaped reports whether an odd number of backslashes comes before a byte.
func isEscaped(text string, i int) (escaped bool) {
	for ; i > 0 && text[i-1] == '\\'; i-- {
		escaped = !escaped
	}
	return escaped
}
