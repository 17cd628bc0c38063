package api_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api"
)

func FuzzKeys(f *testing.F) {
	f.Add("a/b", "50%2F", "x/%")
	f.Fuzz(func(t *testing.T, account, parent, id string) {
		scope, own := api.SplitKey(api.NewScope(account, parent).Key(id), 2)
		if !slices.Equal(scope.Parts(), []string{account, parent}) || own != id || scope.Owner() != api.NewScope(account).Key(parent) {
			t.Errorf("came back as %q and %q", scope.Parts(), own)
		}
	})
}

func FuzzAValueStaysInItsPlace(f *testing.F) {
	f.Add(`../"x"?y#z`)
	f.Fuzz(func(t *testing.T, text string) {
		values := func(string) (api.Value, bool) { return api.Value{Text: text}, true }
		if path, err := api.Expand("/a/{parent.id}/b", api.InPath, values); err == nil {
			if steps := strings.Split(path, "/"); len(steps) != 4 || strings.ContainsAny(path, "?#") || steps[2] == "." || steps[2] == ".." {
				t.Errorf("the path is %q", path)
			}
		}
		if body, err := api.Expand(`{"a": {parent.id}, "b": "<{parent.id}>"}`, api.InJSON, values); err == nil {
			var fields map[string]string
			if json.Unmarshal([]byte(body), &fields) != nil || len(fields) != 2 || fields["b"] != "<"+fields["a"]+">" {
				t.Errorf("the body is %q", body)
			}
		}
	})
}

func FuzzMembersAgreeWithGJSON(f *testing.F) {
	f.Add(` {"a": [1, {"b": "]}\\"}], "c\u0041": "x\"y" , "":null,"d":-1e5}`)
	f.Add(`[true,"\\\"",[],{} ]`)
	f.Add(`{"cut": ["sh`)
	f.Fuzz(func(t *testing.T, text string) {
		var got, want []string
		for member := range api.Members(text) { // it has to end, whatever the text
			got = append(got, member.Name, text[member.Index:][:len(member.Raw)])
		}
		document := gjson.Parse(text)
		if !gjson.Valid(text) || document.Type != gjson.JSON {
			return
		}
		document.ForEach(func(key, value gjson.Result) bool {
			want = append(want, key.Str, value.Raw)
			return true
		})
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func FuzzMembersAtAgreesWithAt(f *testing.F) {
	f.Add(` {"meta": {"data": [0]}, "data" : [ 1, {"b": "]}\\"} ] , "data": []}`, "data")
	f.Add(`{"d\u0061ta":[ ]}`, "data")
	f.Add(`{"data": {"a": [1]}}`, "data")
	f.Add(`{"data": {"a": [1]}}`, "data.a")
	f.Add(`{"other": 1}`, "data")
	f.Add(`[{"data": [1]}]`, "")
	f.Fuzz(func(t *testing.T, text, path string) {
		if !gjson.Valid(text) || strings.Contains(path, "@") { // a modifier may make anything of it
			return
		}
		want := api.At(text, path)
		got, members := api.MembersAt(text, path)
		if got.Raw != want.Raw || got.Index != want.Index || got.Type != want.Type {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if wantMembers := slices.Collect(api.Members(want.Raw)); !slices.Equal(members, wantMembers) {
			t.Errorf("got %v, want %v", members, wantMembers)
		}
	})
}
