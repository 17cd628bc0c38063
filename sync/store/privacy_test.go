package store

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestScrubbingReachesArraysAndOddSpellings(t *testing.T) {
	p := newPrivacy([]string{"cards.number", `a\.b`, "by_id.*.secret", "never"}, []string{"email", "people[].phone"}, []byte("key"))
	matched := map[string]bool{}
	got := p.scrub(`{"cards":[{"numb\u0065r":"SECRET","number":"SECRET","brand":"visa"},[{"number":"SECRET"}]],"a.b":"SECRET","by_id":{"7":{"secret":"SECRET"}},
		"email":"SECRET","people":[{"phone":42},{"phone":"42"},{"phone":null}],"big":123456789012345678901234567890}`, matched)
	phones := gjson.Get(got, "people.#.phone").Array()
	if strings.Contains(got, "SECRET") || !gjson.Valid(got) || !strings.Contains(got, `"brand":"visa"`) || !strings.Contains(got, "123456789012345678901234567890") {
		t.Errorf("got %s", got)
	}
	if !hashed.MatchString(phones[0].Str) || phones[0].Str != phones[1].Str || phones[2].Type != gjson.Null {
		t.Errorf("equal values must hash alike, and null stay: %v", phones)
	}
	if again := p.scrub(got, matched); again != got || matched["never"] || len(matched) != 5 {
		t.Errorf("a second pass gave %s, and matched %v", again, matched)
	}
}
