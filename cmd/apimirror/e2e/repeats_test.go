package e2e

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/apimirror/apimirror/api/sandbox"
)

// repeatFields has the API give a field whose name begins with "zz_" under the rest of its name, after the other fields.
func (w *world) repeatFields() {
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		answer := httptest.NewRecorder()
		serve(answer, r)
		maps.Copy(rw.Header(), answer.Header())
		rw.Header().Del("Content-Length")
		rw.WriteHeader(answer.Code)
		_, _ = rw.Write([]byte(strings.ReplaceAll(answer.Body.String(), `"zz_`, `"`))) // the client may have left
	})
}

func TestARecordWithTwoIDsOrUpdateTimesFails(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	w.repeatFields()
	w.put("4", fields{"zz_id": "other", "junk": 1})
	w.put("5", fields{"zz_updated_at": "2020-01-01T00:00:00Z"})
	w.put("6", fields{"n": 1, "zz_n": 2})

	w.run(1, "sync")
	w.expect("1,2,3,6", "select string_agg(id::text, ',' order by id) from mirror.things")
	w.mentions(w.value("select string_agg(error, ' ') from mirror._failures"), `gives "id" twice`, `gives "updated_at" twice`)
	w.expect("0", "select count(*) from information_schema.columns where table_name = 'things' and column_name = 'junk'")
	w.mentions(w.run(1, "verify"), `gives "id" twice`, `gives "updated_at" twice`)
}

func TestAKeyFieldMayComeTwiceOnlyWithOneValue(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	w.things = "record.id = ['meta.code', 'shop']\nget.path = ''"
	w.repeatFields()
	w.put("1", fields{"meta": fields{"code": "a", "zz_code": "a"}, "shop": 1, "zz_shop": 1})
	w.put("2", fields{"meta": fields{"code": "b", "zz_code": "c"}, "shop": 1})

	w.run(1, "sync")
	w.expect("a", "select string_agg(_raw #>> '{meta,code}', ',') from mirror.things")
	w.mentions(w.value("select error from mirror._failures"), `gives "meta.code" twice`)
}

func TestARepeatedFieldIsScrubbedAndTypedByTheValueThatIsKept(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	w.things = "exclude = ['ssn', 'card.number']\nhash = ['email']\nchildren = ['parts']"
	w.repeatFields()
	w.put("1", fields{
		"ssn": "SECRET", "zz_ssn": "SECRET",
		"email": "SECRET1", "zz_email": "SECRET2",
		"card": fields{"number": "SECRET"}, "zz_card": fields{"number": "SECRET", "zz_number": "SECRET"},
		"n": 1, "zz_n": "many",
		"parts": []fields{{"size": 1}}, "zz_parts": []fields{{"size": "large", "colour": "red"}},
	})

	w.sync()
	w.expect("(f,many)", "select (t::text like '%SECRET%', n) from mirror.things t")
	w.expect("(large,red)", "select (size, colour) from mirror.things_parts")
	w.same("", w.verify())
}
