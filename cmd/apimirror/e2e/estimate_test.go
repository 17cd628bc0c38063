package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/apimirror/apimirror/api/sandbox"
)

var firstLoad = regexp.MustCompile(`the first load takes about (\d+)`)

// estimateAndLoad returns the requests that check expects, and those that the load then takes.
func (w *world) estimateAndLoad() (estimated, taken int) {
	w.Helper()
	said := w.run(0, "check")
	match := firstLoad.FindStringSubmatch(said)
	if match == nil {
		w.Fatalf("no estimate in: %s", said)
	}
	estimated, err := strconv.Atoi(match[1])
	w.must(err)
	paths := w.paths()
	w.sync()
	return estimated, len(paths())
}

// growTasks gives a thing some open and closed tasks, with a note each.
func (w *world) growTasks(thing string, tasks int) {
	old := sandbox.Write{At: w.Now().AddDate(0, -1, 0), Silent: true}
	for i := range tasks {
		task := fmt.Sprintf("%s%03d", thing, i)
		w.Put(tasksOf(thing), task, fields{"state": []string{"open", "closed"}[i%2]}, old)
		w.Put(notesOf(thing, task), "1", fields{}, old)
	}
}

func TestTheEstimateOfANestedLoadFollowsTheParentsAtEachLevel(t *testing.T) {
	for name, tasks := range map[string][]int{
		"the first parent is the smallest": {1, 30, 20, 0},
		"more parents than are measured":   slices.Repeat([]int{4}, 30),
		"the first parents have nothing":   append(make([]int, 20), slices.Repeat([]int{6}, 20)...),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, sandbox.Options{NumericIDs: true}, len(tasks))
			w.things = tree
			for i, n := range tasks {
				w.growTasks(fmt.Sprint(i+1), n)
			}
			estimated, taken := w.estimateAndLoad()
			if estimated < taken*9/10 || estimated > taken*11/10 {
				t.Errorf("check expects %d requests, and the load takes %d", estimated, taken)
			}
		})
	}
}

func TestTheBudgetWarningCountsNestedLists(t *testing.T) {
	w := newWorld(t, sandbox.Options{NumericIDs: true}, 5)
	w.things = tree
	for i, tasks := range []int{1, 100, 100, 100, 100} {
		w.growTasks(fmt.Sprint(i+1), tasks)
	}
	w.settings["api.budget"] = "300/day"
	w.mentions(w.run(0, "check"), "the first load takes", "the first load passes api.budget")
}

func TestALongNestedListWithNoCountMakesTheEstimateALowerBound(t *testing.T) {
	w := newWorld(t, sandbox.Options{NumericIDs: true, Cap: 3}, 2)
	w.things = tree
	w.growTasks("1", 1)
	w.growTasks("2", 40)
	w.mentions(w.run(0, "check"), "the first load takes at least")
}
