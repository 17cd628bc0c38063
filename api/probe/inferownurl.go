package probe

import (
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api"
)

// ownURLFields are where records name their own address. Any other link may lead to another kind of record with the
// same id, or set something off.
var ownURLFields = []string{
	"_url", "url", "href", "self", "uri", "self_url", "selfLink", "api_url", "resource_uri", `\@id`,
	"links.self", "links.self.href", `links.#(rel=="self").href`, "_links.self", "_links.self.href", "_links.self.0.href",
	"meta.href", "attributes.url",
}

// ownPaths lists the values of get.path that the records' own URLs agree on.
func (in *inference) ownPaths(records []api.Record) (paths []string) {
	for _, field := range ownURLFields {
		path := in.ownPath(records[0], field)
		differs := func(record api.Record) bool { return in.ownPath(record, field) != path }
		if path != "" && !slices.ContainsFunc(records, differs) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// ownPath is the path of the URL in a field, with a placeholder for the record's id. It is "" if that URL is of no use.
func (in *inference) ownPath(record api.Record, field string) string {
	link := gjson.Get(record.JSON, field).Str
	if link == "" {
		return ""
	}
	u, err := in.first.URL.Parse(link)
	if err != nil || !in.client.SameOrigin(u) {
		return ""
	}
	if in.client.Redact(u.Path) != u.Path { // the path will be written to the file
		return ""
	}
	base, err := in.client.Resolve("/", nil)
	if err != nil {
		return ""
	}
	path, isUnderBase := strings.CutPrefix(u.EscapedPath(), base.EscapedPath()) // escaped, it can hold no placeholder
	if !isUnderBase {
		return ""
	}
	return withIDPlaceholder("/"+path, in.id(record.JSON))
}

// withIDPlaceholder replaces the last step that is the id, since a parent before it may have the same. It is "" if no step is.
func withIDPlaceholder(path, id string) string {
	steps := strings.Split(path, "/")
	for i, step := range slices.Backward(steps) {
		stem := strings.TrimSuffix(step, ".json")
		if text, err := url.PathUnescape(stem); err == nil && text == id {
			steps[i] = "{id}" + step[len(stem):]
			return strings.Join(steps, "/")
		}
	}
	return ""
}
