package store

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema"
)

// privacy removes and hashes fields.
type privacy struct {
	rules []*privacyRule
	key   []byte
}

type privacyRule struct {
	path  string
	steps []string
	hash  bool
}

// hashed recognises a hash, so that a stored record can be scrubbed again without hashing it twice.
var hashed = regexp.MustCompile(`^hmac:[0-9a-f]{64}$`)

func newPrivacy(exclude, hash []string, key []byte) *privacy {
	p := &privacy{key: key}
	for i, path := range slices.Concat(exclude, hash) {
		p.rules = append(p.rules, &privacyRule{path: path, steps: api.SplitPath(path), hash: i >= len(exclude)})
	}
	return p
}

// Unmatched lists the exclude and hash paths that meet nothing in the given records.
func Unmatched(spec schema.Spec, records []string) []string {
	p := newPrivacy(spec.Exclude, spec.Hash, nil)
	matched := map[string]bool{}
	for _, record := range records {
		p.scrub(record, matched)
	}
	return slices.DeleteFunc(slices.Concat(spec.Exclude, spec.Hash), func(path string) bool { return matched[path] })
}

// Scrubber gives what a spec lets be stored of a record, with hashes under no key.
func Scrubber(spec schema.Spec) func(record string) string {
	p := newPrivacy(spec.Exclude, spec.Hash, nil)
	return func(record string) string { return p.scrub(record, map[string]bool{}) }
}

// WarnUnmatched logs, once, the exclude and hash paths that no stored record has had: a misspelt one hides nothing.
func (t *Table) WarnUnmatched(ctx context.Context) error {
	var paths []string
	err := t.db.Select(ctx, "", &paths, "select path from unmatched where resource = $1", t.Resource.Name)
	if len(paths) > 0 && !t.warned.Swap(true) {
		t.store.Log.Warn("no record has these excluded or hashed paths; if one is misspelt, its field is being stored", "resource", t.Resource.Name, "paths", paths)
	}
	return err
}

// scrub adds the paths that met a value to matched.
func (p *privacy) scrub(record string, matched map[string]bool) string {
	if len(p.rules) == 0 {
		return record
	}
	s := scrubber{privacy: p, matched: matched}
	s.Grow(len(record))
	s.write(gjson.Parse(record), p.rules, 0, false)
	return s.String()
}

type scrubber struct {
	*privacy
	strings.Builder
	matched map[string]bool
}

// write copies a value. rules are those whose first steps led here, and hashing is set below a hashed path.
func (s *scrubber) write(value gjson.Result, rules []*privacyRule, depth int, hashing bool) {
	switch {
	case len(rules) == 0 && !hashing:
		s.WriteString(value.Raw)
	case value.IsArray():
		s.WriteByte('[')
		for i, element := range value.Array() {
			if i > 0 {
				s.WriteByte(',')
			}
			s.write(element, rules, depth, hashing)
		}
		s.WriteByte(']')
	case value.IsObject():
		s.writeObject(value, rules, depth, hashing)
	case !hashing || value.String() == "" || hashed.MatchString(value.Str): // a blank must not join to other blanks
		s.WriteString(value.Raw)
	default:
		text := value.Raw
		if value.Type == gjson.String {
			text = value.Str
		}
		mac := hmac.New(sha256.New, s.key)
		mac.Write([]byte(text))
		s.WriteString(`"hmac:` + hex.EncodeToString(mac.Sum(nil)) + `"`)
	}
}

func (s *scrubber) writeObject(object gjson.Result, rules []*privacyRule, depth int, hashing bool) {
	s.WriteByte('{')
	separator := ""
	object.ForEach(func(key, value gjson.Result) bool {
		var deeper []*privacyRule
		hash := hashing
		exclude := false
		for _, rule := range rules {
			switch {
			case rule.steps[depth] != key.Str && rule.steps[depth] != "*":
			case depth+1 < len(rule.steps):
				deeper = append(deeper, rule)
			default:
				s.matched[rule.path] = true
				hash = hash || rule.hash
				exclude = exclude || !rule.hash
			}
		}
		if !exclude {
			s.WriteString(separator + key.Raw + ":")
			s.write(value, deeper, depth+1, hash)
			separator = ","
		}
		return true
	})
	s.WriteByte('}')
}

// KeyCheck identifies the hash key without revealing it.
func (s *Store) KeyCheck() string {
	mac := hmac.New(sha256.New, s.HashKey)
	mac.Write([]byte("apimirror key check"))
	return hex.EncodeToString(mac.Sum(nil))
}
