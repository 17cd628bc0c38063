package probe

import "fmt"

// Grade is how a check went. The worse it is, the higher.
type Grade int

const (
	// Pass means that the API did as the configuration says.
	Pass Grade = iota
	// Note is a limit of the API that the mirror copes with, or something that could not be tried.
	Note
	// Skipped names the tries that a pause or the budget did not allow.
	Skipped
	// Warning means that the mirror will work, but may hold less than its user expects.
	Warning
	// Fail means that the configuration has to change.
	Fail
)

func (g Grade) String() string {
	return [...]string{Pass: "ok", Note: "note", Skipped: "skip", Warning: "warn", Fail: "FAIL"}[g]
}

// Finding is one check's result. A failure names the key to change.
type Finding struct {
	Grade Grade
	Text  string
}

// Findingf formats a finding's text.
func Findingf(grade Grade, format string, args ...any) Finding {
	return Finding{Grade: grade, Text: fmt.Sprintf(format, args...)}
}
