package read

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/transport"
)

// valueField holds an item that is not an object, and is not an id either.
const valueField = "value"

// Split finds the items and the way on.
func (l *Lister) Split(call *transport.Call) (Answer, error) {
	list, items := api.MembersAt(call.Answer, l.Items)
	return l.splitAt(call, list, items)
}

func (l *Lister) splitAt(call *transport.Call, list gjson.Result, items []api.Member) (Answer, error) {
	answer := Answer{Began: call.Began, URL: call.URL, Header: call.Answered}
	isNull := call.Answer == "" || list.Raw == "null"
	isLeftOut := l.ItemsOptional && !list.Exists() && holderOf(call.Answer, l.Items).IsObject()
	isEmptyArray := list.IsArray() && api.IsEmpty(list)
	switch {
	case isNull || isLeftOut:
	case l.Single && list.IsObject():
		answer.Items = []string{strings.TrimSpace(list.Raw)}
	case l.Single:
		return answer, api.Mismatch(l.key("single")+" and "+l.key("items"), "the answer has no object at %q", l.Items)
	case l.KeyedByID && !list.IsObject() && !isEmptyArray: // some servers write an empty map as []
		return answer, api.Mismatch(l.key("keyed_by_id")+" and "+l.key("items"), "the answer has no object at %q", l.Items)
	case !l.KeyedByID && !list.IsArray():
		return answer, l.noList(call.Answer, list)
	default:
		answer.Items = slices.Grow(answer.Items, len(items))
		for _, item := range items {
			answer.last = item.Value()
			answer.Items = append(answer.Items, l.asRecord(item.RawName, answer.last))
		}
	}
	answer.Envelope = l.envelope(call.Answer, list)
	l.findWayOn(&answer)
	answer.Decided = answer.Decided || isNull || isLeftOut
	return answer, nil
}

// envelope is an answer without its list. That is short, so looking things up in it is cheap.
func (l *Lister) envelope(answer string, list gjson.Result) string {
	switch {
	case l.Items == "":
		return "{}"
	case list.Index > 0:
		return answer[:list.Index] + "[]" + answer[list.Index+len(list.Raw):]
	default:
		return answer
	}
}

// holderOf is the object that would have a path's last step.
func holderOf(document, path string) gjson.Result {
	holder := gjson.Parse(document)
	steps := api.SplitPath(path)
	for _, step := range steps[:len(steps)-1] {
		holder = holder.Get(gjson.Escape(step))
	}
	return holder
}

func (l *Lister) noList(answer string, found gjson.Result) error {
	if l.GraphQL != "" && l.parent != nil && isNullAt(answer, l.Items) {
		return &api.Error{Kind: api.Absent, Key: l.key("variables"), Problem: "the answer has null for the parent"}
	}
	hint := ""
	if found.IsObject() {
		hint = ", but an object, as for " + l.key("single") + " or " + l.key("keyed_by_id")
	} else if !found.Exists() && strings.Contains(l.Items, ".") && holderOf(answer, l.Items).IsObject() {
		hint = "; if the API leaves out an empty one, set " + l.key("items_optional")
	}
	return api.Mismatch(l.key("items"), "the answer has no list at %q%s", l.Items, hint).About(answer)
}

// asRecord unwraps an item, and makes an object of a bare id, or of a map's entry.
func (l *Lister) asRecord(rawName string, item gjson.Result) string {
	if l.Item != "" {
		item = item.Get(l.Item)
	}
	switch {
	case !item.Exists():
		return ""
	case l.KeyedByID && item.IsObject():
		return withField(item.Raw, l.idPath, rawName)
	case l.KeyedByID:
		return withField(withField("{}", valueField, item.Raw), l.idPath, rawName)
	case api.Scalar(item) != "":
		return withField("{}", cmp.Or(l.idPath, valueField), item.Raw)
	default:
		return item.Raw
	}
}

// withField gives an object a field, unless it has it.
func withField(object, path, raw string) string {
	if gjson.Get(object, path).Exists() {
		return object
	}
	changed, err := sjson.SetRaw(object, path, raw)
	if err != nil {
		return object // which then fails for its lack of an id
	}
	return changed
}

// token is the sync token of an answer. Some APIs give it within the URL of the next request.
func (l *Lister) token(answer Answer) string {
	if l.SyncToken.Next == "" {
		return ""
	}
	token := api.Scalar(answer.Find(l.SyncToken.Next))
	if link, err := url.Parse(token); err == nil && link.Query().Has(l.SyncToken.Param) {
		return link.Query().Get(l.SyncToken.Param)
	}
	return token
}
