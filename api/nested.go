package api

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var parentEscaper = strings.NewReplacer("%", "%25", "/", "%2F")

// NestedKey identifies a record whose id is unique only within its parent. An empty id stands for all of the parent's.
func NestedKey(parent, id string) string { return parentEscaper.Replace(parent) + "/" + id }

// SplitKey undoes NestedKey.
func SplitKey(key string) (parent, id string) {
	parent, id, _ = strings.Cut(key, "/")
	return strings.ReplaceAll(strings.ReplaceAll(parent, "%2F", "/"), "%25", "%"), id
}

// OwnID is a key without the parent's id that a nested resource's has.
func (r *Resource) OwnID(key string) string {
	if r.Parent != nil {
		_, key = SplitKey(key)
	}
	return key
}

// Owner is the parent record whose nested records are read.
type Owner struct{ ID, JSON string }

func (o Owner) field(name string) string {
	if name == "parent.id" {
		return o.ID
	}
	return scalar(gjson.Get(o.JSON, strings.TrimPrefix(name, "parent.")))
}

// parentField is narrower than a path's placeholder, since a parameter may hold JSON.
var parentField = regexp.MustCompile(`\{parent\.[^{}]+\}`)

// fillQuery replaces each {parent.field}, and reports whether the parent had them all.
func (o Owner) fillQuery(query map[string]string) (filled map[string]string, whole bool) {
	filled, whole = map[string]string{}, true
	for name, template := range query {
		filled[name] = parentField.ReplaceAllStringFunc(template, func(match string) string {
			value := o.field(match[1 : len(match)-1])
			whole = whole && value != ""
			return value
		})
	}
	return filled, whole
}

// ParentPlaceholders lists each {parent.field} in a resource's requests.
func (d Dialect) ParentPlaceholders() []string {
	return slices.Concat(d.List.parentPlaceholders(), parentField.FindAllString(d.Get.Path, -1))
}

func (l List) parentPlaceholders() []string {
	return parentField.FindAllString(l.Path+strings.Join(slices.Collect(maps.Values(l.Query)), " "), -1)
}
