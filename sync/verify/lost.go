package verify

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/apimirror/apimirror/sync/status"
)

// setAsideBelowLost takes out the differences that lie below a lost row, and returns the others. No request can be made
// for them, which says nothing about whether the provider has them.
func (e *examination) setAsideBelowLost(ctx context.Context, differences []Difference) (others []Difference, err error) {
	keys := make([]string, len(differences))
	for i, d := range differences {
		keys[i] = d.Key
	}
	lost, err := e.reader.LostAncestors(ctx, keys)
	if err != nil || len(lost) == 0 {
		return differences, err
	}
	var aside []Difference
	for _, d := range differences {
		if resource, isLost := lost[d.Key]; isLost {
			aside = append(aside, Difference{Key: d.Key, Kind: belowLost, Note: resource, Certain: true})
		} else {
			others = append(others, d)
		}
	}
	return others, e.replace(ctx, aside)
}

// uncompared sums up the rows below lost ones, by the resource that has lost them.
type uncompared map[string]uncomparedRows

type uncomparedRows struct {
	count    int64
	firstKey string
}

func (u uncompared) add(d Difference) {
	rows := u[d.Note]
	if rows.count == 0 {
		rows.firstKey = d.Key
	}
	rows.count++
	u[d.Note] = rows
}

func (u uncompared) doubts() (doubts []string) {
	const text = "%[1]s not compared, such as %[2]s: a row of %[3]s above is missing; " +
		"if the provider has it, `apimirror resync %[3]s` brings it back, and if not, the next audit removes them"
	for _, resource := range slices.Sorted(maps.Keys(u)) {
		rows := u[resource]
		doubts = append(doubts, fmt.Sprintf(text, status.Count(rows.count, "row"), rows.firstKey, resource))
	}
	return doubts
}
