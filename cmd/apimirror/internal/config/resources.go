package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema"
)

func (c *Config) allResourceMistakes() (mistakes []mistake) {
	if len(c.Resources) == 0 {
		return wrong("resources", "needs at least one table, such as [resources.clients]")
	}
	taken := map[string]bool{}
	for _, name := range c.ResourceNames() {
		key := "resources." + name
		spec, pinMistakes := c.spec(name)
		mistakes = slices.Concat(mistakes,
			unless(sqlName.MatchString(name), key, sqlNameRule+"; list.path can hold the API's own spelling"),
			under(key, pinMistakes),
			under(key, c.resourceMistakes(c.Resources[name], spec)))
		for _, table := range spec.TableNames() {
			if taken[table] || len(table) > schema.MaxNameBytes {
				problem := fmt.Sprintf("the table name %s is taken, or longer than %d bytes", table, schema.MaxNameBytes)
				mistakes = append(mistakes, mistake{key, problem})
			}
			taken[table] = true
		}
	}
	return mistakes
}

func (c *Config) resourceMistakes(r *Resource, spec schema.Spec) []mistake {
	keyIsContent := len(r.Record.KeyPaths()) == 0 && !r.List.Single
	return slices.Concat(
		dialectMistakes(r.Dialect),
		c.nestingMistakes(spec.Name),
		c.API.authURLMistakes(r.Auth),
		c.renameMistakes(r, spec.Name),
		when(len(r.Hash) > 0 && keyIsContent, "hash", `cannot go with record.id = "": a key that is made of the content would let the values be guessed`),
		scheduleMistakes("poll", cmp.Or(r.Poll, "off")),
		scheduleMistakes("audit", cmp.Or(r.Audit, "off")),
		c.storageMistakes(r, spec))
}

// storageMistakes checks the paths of exclude, hash and children.
func (c *Config) storageMistakes(r *Resource, spec schema.Spec) (mistakes []mistake) {
	// The mirror finds, orders and fetches records by these, from what is stored.
	needed := slices.Concat(r.StampPaths(), r.Record.KeyPaths(), r.GetFields(spec.Ancestors()), c.fieldsUsedBelow(spec.Name))
	for _, path := range r.Exclude {
		mistakes = slices.Concat(mistakes,
			hidingMistakes("exclude", path, needed),
			when(coversAny(path, r.Children), "exclude", fmt.Sprintf("%q leaves nothing for a child table: take that out of `children`", path)))
	}
	for _, path := range r.Hash {
		mistakes = append(mistakes, hidingMistakes("hash", path, needed)...)
	}
	for _, path := range r.Children {
		mistakes = append(mistakes, fieldPathMistakes("children", path)...)
	}
	return mistakes
}

func hidingMistakes(key, path string, needed []string) []mistake {
	return slices.Concat(
		fieldPathMistakes(key, path),
		when(coversAny(path, needed), key, fmt.Sprintf("%q identifies or dates a record, so it has to be stored", path)))
}

func fieldPathMistakes(key, path string) []mistake {
	return when(hasEmptyStep(path), key, fmt.Sprintf("%q is not a path such as card.number", path))
}

func hasEmptyStep(path string) bool { return slices.Contains(api.SplitPath(path), "") }

func coversAny(path string, fields []string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return schema.Covers(path, field) })
}

func (c *Config) renameMistakes(r *Resource, name string) (mistakes []mistake) {
	if r.RenamedFrom == "" {
		return nil
	}
	for otherName, other := range c.Resources {
		if otherName != name && other.RenamedFrom == r.RenamedFrom {
			mistakes = append(mistakes, mistake{"renamed_from", "is also that of " + otherName})
		}
	}
	return slices.Concat(mistakes,
		unless(sqlName.MatchString(r.RenamedFrom), "renamed_from", sqlNameRule),
		when(c.Resources[r.RenamedFrom] != nil, "renamed_from", "names a resource that is still in the file"))
}
