package probe_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apimirror/apimirror/api"
)

// onePage describes a list that has no paging, filter, update time or GET.
func onePage() api.Dialect {
	dialect := api.DefaultDialect()
	dialect.List.Path = "/things"
	dialect.List.Paging = api.PagingNone
	dialect.List.More = ""
	dialect.List.Since = ""
	dialect.List.Order = api.OrderNone
	dialect.Record.Updated = ""
	dialect.Get.Path = ""
	return dialect
}

// shuffling has one record, whose fields come in another order than at first. Its link differs on every read.
func shuffling() http.HandlerFunc {
	var requests atomic.Int64
	return func(w http.ResponseWriter, _ *http.Request) {
		n := requests.Add(1)
		fields := []string{`{"id":2,"values":["yes"]}`, `{"id":3,"values":["no"]}`}
		if n > 1 {
			slices.Reverse(fields)
		}
		_, _ = fmt.Fprintf(w, `{"data":[{"id":1,"link":"signed-%d","fields":[%s]}]}`, n, strings.Join(fields, ","))
	}
}

func TestCheckAdvisesUnorderedForAShuffledArrayAndVolatileOnlyForOtherValues(t *testing.T) {
	dialect := onePage()
	said := report(t, shuffling(), dialect)
	expectOnly(t, said, "have fields in a changing order; the mirror finds such arrays by itself, and record.unordered")
	expectOnly(t, said, "differ in link; the mirror finds such fields by itself, and record.volatile")

	dialect.Record.Unordered = []string{"fields"}
	dialect.Record.Volatile = []string{"link"}
	if said := report(t, shuffling(), dialect); strings.Contains(said, "one version") {
		t.Errorf("with the advice followed:\n%s", said)
	}
}

func TestCheckAdvisesAnIDForShuffledRecordsWithNoKey(t *testing.T) {
	dialect := onePage()
	dialect.Record.ID = ""
	dialect.Record.Volatile = []string{"link"}
	expectOnly(t, report(t, shuffling(), dialect), "FAIL two reads have no record in common, so each would add new rows: the order of fields changes (set record.id")
}
