package schema

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// kinds is a set of the kinds of value that a field has held. Sets only grow, so a type cannot depend on order.
type kinds int

// These numbers are stored.
const (
	kindBoolean kinds = 1 << iota
	kindNumber
	kindDate
	kindTime
	kindString
	kindJSON
	// kindBlank is null or "". It shows that the field exists, and says nothing about its type.
	kindBlank
)

func (k kinds) narrowest() Type {
	switch k &^ kindBlank {
	case kindBoolean:
		return Boolean
	case kindNumber:
		return Numeric
	case kindDate:
		return Date
	case kindTime, kindTime | kindDate:
		return Timestamptz
	case kindJSON:
		return JSONB
	default:
		return Text
	}
}

func kindOf(value gjson.Result) kinds {
	switch value.Type {
	case gjson.True, gjson.False:
		return kindBoolean
	case gjson.Number:
		return kindNumber
	case gjson.JSON:
		return kindJSON
	case gjson.String:
		return kindOfString(value.Str)
	default:
		return kindBlank
	}
}

// kindOfString calls a date or a time only what PostgreSQL is sure to read as one. A time needs a zone.
func kindOfString(s string) kinds {
	const date, dateTime = len(time.DateOnly), len(time.DateTime)
	switch {
	case s == "":
		return kindBlank
	case len(s) < date || len(s) > len("2006-01-02T15:04:05.999999999+00:00") || s[4] != '-' || s[7] != '-' || strings.HasPrefix(s, "0000"):
	case len(s) == date:
		if _, err := time.Parse(time.DateOnly, s); err == nil {
			return kindDate
		}
	case len(s) > dateTime && s[13] == ':' && s[dateTime] != ',':
		if s[date] == ' ' {
			s = s[:date] + "T" + s[date+1:]
		}
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07"} {
			if t, err := time.Parse(layout, s); err == nil {
				// Go takes offsets of 16 hours and of 60 minutes, and PostgreSQL does not.
				if _, offset := t.Zone(); max(offset, -offset) < 16*3600 && !strings.HasSuffix(s, "60") {
					return kindTime
				}
			}
		}
	}
	return kindString
}
