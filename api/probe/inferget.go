package probe

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/read"
)

// maxKeyFields bounds the fields that are tried in a GET's path.
const maxKeyFields = 10

// findGet looks for the path of one record, and the field that it takes.
func (in *inference) findGet(ctx context.Context) {
	// Several, since an id and a number often agree for some of them.
	records := varied(in.firstRecords())
	for _, field := range in.keyFields(records[0].JSON, records[len(records)-1].JSON) {
		for _, path := range getPaths(in.dialect.List.Path, field) {
			if in.tryGet(ctx, path, records) {
				in.adoptKey(field)
				return
			}
		}
	}
	for _, path := range in.ownPaths(records) {
		if in.tryGet(ctx, path, records) {
			return
		}
	}
	in.dialect.Get.Path = ""
}

// tryGet adopts a path if it returns the listed records.
func (in *inference) tryGet(ctx context.Context, path string, records []api.Record) bool {
	get, answered := in.tryGetPath(ctx, path, records[0])
	if !answered {
		return false
	}
	compared, works := in.compareGets(ctx, get, records)
	if !works {
		return false
	}
	in.dialect.Get = get
	in.noteUnordered(compared)
	if !compared.agrees() && !in.findGetQuery(ctx, records) {
		in.dialect.List.Thin = len(compared.getMore) > 0
	}
	return true
}

// keyFields lists the usual ones, then any short text that may tell two records apart. "id" stands for record.id.
func (in *inference) keyFields(first, last string) (fields []string) {
	for _, field := range []string{"number", "id", "documentId", "iid", "key", "slug", "name"} {
		if field == "id" || gjson.Get(first, field).Exists() {
			fields = append(fields, field)
		}
	}
	read.EachField(gjson.Parse(first), 1, func(at, _ string, value gjson.Result) {
		fitsAPath := value.Str != "" && len(value.Str) < 64 && !strings.ContainsAny(value.Str, " :/")
		mayBeUnique := first == last || gjson.Get(last, at).Str != value.Str
		if fitsAPath && mayBeUnique && !slices.Contains(fields, at) {
			fields = append(fields, at)
		}
	})
	return atMost(maxKeyFields, fields)
}

// getPaths lists the likely values of get.path for one field.
func getPaths(listPath, field string) []string {
	step := "/{" + field + "}"
	if stem, ok := strings.CutSuffix(listPath, ".json"); ok {
		return []string{stem + step + ".json"}
	}
	path := "{list}" + step
	if strings.HasSuffix(listPath, "/") { // one without the slash would cost a redirect each time
		return []string{path + "/", path}
	}
	return []string{path, path + "/"}
}

func (in *inference) withGet(get api.Get) *read.Resource {
	trial := in.dialect
	trial.Get = get
	return in.resourceWith(trial)
}

// tryGetPath reports whether a path answers at all, and finds where the answer has the record.
func (in *inference) tryGetPath(ctx context.Context, path string, record api.Record) (get api.Get, answered bool) {
	get = in.dialect.Get
	get.Path = path
	call, err := in.withGet(get).GetCall(api.Ref{Key: record.Key, Owner: in.base.Owner, Fields: record.JSON})
	if err != nil || in.client.Do(ctx, call) != nil {
		return get, false
	}
	get.Item = guessWrapper(call.Answer, in.dialect.Record.ID, in.id(record.JSON))
	return get, true
}

// compareGets holds listed records against their GETs, which all have to work.
func (in *inference) compareGets(ctx context.Context, get api.Get, records []api.Record) (compared *comparison, works bool) {
	r := in.withGet(get)
	var reads []getReads
	for _, record := range records {
		result, err := getTwice(ctx, r, in.base.Owner, record)
		if err != nil {
			return nil, false
		}
		reads = append(reads, result)
	}
	compared = newComparison(strings.Clone, api.Shape{})
	compared.addGets(reads)
	return compared, true
}

// findGetQuery looks among the list's parameters for those that choose a record's fields, which the GET needs too.
func (in *inference) findGetQuery(ctx context.Context, records []api.Record) bool {
	params := in.dialect.List.Query
	var candidates []map[string]string
	for _, name := range slices.Sorted(maps.Keys(params)) {
		candidates = append(candidates, map[string]string{name: params[name]})
	}
	if len(params) > 1 {
		candidates = append(candidates, params)
	}
	for _, query := range candidates {
		get := in.dialect.Get
		get.Query = query
		if compared, works := in.compareGets(ctx, get, records); works && compared.agrees() {
			in.dialect.Get = get
			return true
		}
	}
	return false
}

// adoptKey makes the field that the GET takes the record's id. That is how the API names a record, while a field called
// id may name only one version of it, as in Strapi.
func (in *inference) adoptKey(field string) {
	if field == "id" {
		return
	}
	if in.dialect.List.Paging == api.PagingLastID && field != in.dialect.Record.ID { // the pages go by the id that it has
		return
	}
	former := in.dialect.Record.ID
	in.dialect.Record.ID = field
	if !in.hasUniqueIDs([]firstPage{{in.base, in.first}}) {
		in.dialect.Record.ID = former
		return
	}
	in.dialect.Get.Path = strings.Replace(in.dialect.Get.Path, "{"+field+"}", "{id}", 1)
}
