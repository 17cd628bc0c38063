package main

import "testing"

func TestAListIsNamedForWhatItHolds(t *testing.T) {
	for path, want := range map[string]string{
		"/REST/2.0/queues/all": "queues",
		"/queues/all.json":     "queues",
		"/queues/index/":       "queues",
		"/firewall":            "firewall",
		"/all":                 "records",
	} {
		if got := listName(path); got != want {
			t.Errorf("%s is named %q, want %q", path, got, want)
		}
	}
}
