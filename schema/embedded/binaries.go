package embedded

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

var versionNumber = regexp.MustCompile(`\d+`)

// findBinaries returns the folder of an installed server: of the given major version, or of the newest if that is "".
func findBinaries(version string) (string, error) {
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres") // the pattern is valid
	major := func(text string) int {
		n, _ := strconv.Atoi(versionNumber.FindString(text)) // 0 sorts last
		return n
	}
	slices.SortFunc(servers, func(a, b string) int { return cmp.Compare(major(b), major(a)) })
	if onPath, err := exec.LookPath("postgres"); err == nil {
		servers = slices.Insert(servers, 0, onPath)
	}
	for _, server := range servers {
		said, err := exec.Command(server, "--version").Output()
		if err == nil && (version == "" || major(string(said)) == major(version)) {
			server, err = filepath.EvalSymlinks(server)
			return filepath.Dir(server), err
		}
	}
	name := "postgresql"
	if version != "" {
		name += "-" + version
	}
	return "", fmt.Errorf("no PostgreSQL server is installed for the embedded database: run `sudo apt-get install %s`, or set APIMIRROR_DATABASE_URL", name)
}
