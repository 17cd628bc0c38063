package api

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Shape says where a record keeps its id, its update time and its deleted flag.
type Shape struct {
	// ID is the path of the id. It is "" if the key has several fields, or none.
	ID string `toml:"-"`
	// Key is record.id as the file has it: a path, a list of paths, or "". The configuration derives ID from it.
	Key           any      `toml:"id"`
	Updated       string   `toml:"updated"`
	TimeFormat    string   `toml:"time_format"`
	TimeZone      string   `toml:"time_zone"`
	Deleted       string   `toml:"deleted"`
	DeletedValues []string `toml:"deleted_values"`
	Volatile      []string `toml:"volatile"`  // paths whose difference alone is no change
	Unordered     []string `toml:"unordered"` // arrays whose order alone is no change
	// Excluded are the paths that are not stored. A key that is made of the content must not depend on them.
	Excluded []string `toml:"-"`
}

// singleID is that of the one record of a list.single.
const singleID = "single"

// nullPart stands for null in a key of several fields. No escaped text looks like it.
const nullPart = "%null"

// Paths reads a setting that is a path or a list of paths. It is nil for "", and for any other type.
func Paths(setting any) (paths []string) {
	if path, ok := setting.(string); ok && path != "" {
		return []string{path}
	}
	list, _ := setting.([]any)
	for _, entry := range list {
		path, ok := entry.(string)
		if !ok {
			return nil
		}
		paths = append(paths, path)
	}
	return paths
}

// KeyPaths lists the fields that a record's own id is made of.
func (s Shape) KeyPaths() []string {
	if s.ID != "" {
		return []string{s.ID}
	}
	return Paths(s.Key)
}

// KeyName says what the key is made of. Unless that is one field, it is no field's name.
func (d Dialect) KeyName() string {
	paths := d.Record.KeyPaths()
	switch {
	case len(paths) == 1:
		return paths[0]
	case len(paths) > 1:
		return "(" + strings.Join(paths, ", ") + ")"
	case d.List.Single:
		return "(single record)"
	default:
		return d.Record.contentKey().name()
	}
}

// IDOf is a record's own id, or "" if it lacks one.
func (d *Dialect) IDOf(record string) string {
	if d.Record.ID != "" {
		return Scalar(At(record, d.Record.ID))
	}
	parsed := gjson.Parse(record)
	switch paths := d.Record.KeyPaths(); {
	case !parsed.IsObject():
		return ""
	case len(paths) > 0:
		return joinKey(parsed, paths)
	case d.List.Single:
		return singleID
	case DeeperThan(record, MaxRecordDepth):
		return ""
	}
	return d.Record.contentKey().of(parsed)
}

// joinKey takes null as a value, but not an absent field: a misspelt path would make different records one.
func joinKey(record gjson.Result, paths []string) string {
	parts := make([]string, len(paths))
	for i, path := range paths {
		switch value := record.Get(path); {
		case !value.Exists() || value.Type == gjson.JSON:
			return ""
		case value.Type == gjson.Null:
			parts[i] = nullPart
		case value.IsBool():
			parts[i] = value.Raw
		default:
			parts[i] = partEscaper.Replace(Scalar(value))
		}
	}
	return strings.Join(parts, "/")
}
