//go:build redmine

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apimirror/apimirror/api/sandbox"
	"github.com/apimirror/apimirror/cmd/apimirror/internal/config"
	"github.com/apimirror/apimirror/schema/pgtest"
)

const redmineKey = "0123456789abcdef0123456789abcdef01234567"

// redmineScript fills an empty database, and then serves it. Each project has a version, issues and as many time entries.
// Project 1 has more than a page of them, 2 is closed, 3 will be archived, and 4 has no modules.
const redmineScript = `
ActiveRecord::Migration.verbose = false
ActiveRecord::Base.connection.migration_context.migrate
ActiveRecord::Base.descendants.each(&:reset_column_information)
Redmine::DefaultData::Loader.load('en')
Setting.rest_api_enabled = '1'
Setting.notified_events = []
admin = User.current = User.find_by_login('admin')
admin.update_columns(must_change_passwd: false)
Token.create!(user: admin, action: 'api').update_columns(value: ENV['KEY'])
User.new(firstname: 'A', lastname: 'B', mail: 'locked@example.com', status: User::STATUS_LOCKED) { |u| u.login = 'locked' }.save!
closed = IssueStatus.find_by(is_closed: true)
{ 'big' => 105, 'closed' => 2, 'shelved' => 3 }.each do |name, count|
  project = Project.create!(name: name, identifier: name)
  Member.create!(project: project, user: admin, roles: [Role.givable.first])
  Version.create!(project: project, name: 'v1', status: 'closed')
  count.times do |i|
    issue = Issue.create!(project: project, tracker: Tracker.first, author: admin, subject: 'first')
    TimeEntry.create!(project: project, issue: issue, user: admin, author: admin, hours: 1, spent_on: Date.today, activity: TimeEntryActivity.first)
    issue.update_columns(status_id: closed.id) if i % 3 == 2
  end
end
Project.find('closed').close
Project.create!(name: 'bare', identifier: 'bare', enabled_module_names: [])
Issue.update_all(updated_on: 1.day.ago)
require 'rack/handler/webrick'
Rack::Handler::WEBrick.run(Rails.application, Host: '127.0.0.1', Port: ENV['PORT'], AccessLog: [])
`

type redmine struct {
	*world
	url string
}

// startRedmine runs Debian's Redmine as an instance of its own. Debian looks for one below its folder of instances.
func startRedmine(w *world) redmine {
	const home = "/usr/share/redmine"
	dir := w.TempDir()
	for _, folder := range []string{"config", "log", "tmp"} {
		w.must(os.Mkdir(filepath.Join(dir, folder), 0o700))
	}
	database := fmt.Sprintf("production: { adapter: sqlite3, database: %s/redmine.db, timeout: 20000 }", dir)
	w.must(os.WriteFile(dir+"/config/database.yml", []byte(database), 0o600))
	w.must(os.WriteFile(dir+"/config/secret_key.txt", []byte(redmineKey), 0o600))
	instance, err := filepath.Rel(home+"/instances", dir)
	w.must(err)
	free := pgtest.FreeAddress(w.TB)
	server := exec.CommandContext(w.Context(), "/usr/bin/ruby", "-r", "webrick", "-r", home+"/config/environment", w.file("serve.rb", redmineScript))
	server.Dir = home
	server.Env = []string{"HOME=" + dir, "PATH=/usr/bin:/bin", "REDMINE_INSTANCE=" + instance, "KEY=" + redmineKey, fmt.Sprint("PORT=", free.Port)}
	server.Stderr = os.Stderr
	w.must(server.Start())
	w.Cleanup(func() { _ = server.Wait() })
	w.awaitPort(free)
	return redmine{w, "http://" + free.String()}
}

func (r redmine) call(request string, body table) {
	r.Helper()
	method, path, _ := strings.Cut(request, " ")
	text, err := json.Marshal(body)
	r.must(err)
	call, err := http.NewRequest(method, r.url+path+".json", bytes.NewReader(text))
	r.must(err)
	call.Header = http.Header{"X-Redmine-Api-Key": {redmineKey}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(call)
	r.must(err)
	defer func() { _ = response.Body.Close() }()
	if answer, err := io.ReadAll(response.Body); err != nil || response.StatusCode/100 != 2 {
		r.Fatalf("%s: %s %s %v", request, response.Status, answer, err)
	}
}

func TestProfileOfRedmineMirrorsARealServer(t *testing.T) {
	r := startRedmine(newWorld(t, sandbox.Options{}, 0))
	r.env[config.APIToken] = redmineKey
	text := fmt.Sprintf("profile = 'redmine'\napi.base_url = %q\nschedule.overlap = '1s'\n", r.url)
	file := "--config=" + r.file("x.toml", text)
	const rows = "select string_agg(resource || ' ' || rows, ', ' order by resource) from mirror._status"
	settle := func(want string) {
		t.Helper()
		r.until(want, func() any {
			r.run(0, "resync", file)
			return r.value(rows)
		})
		r.run(0, "verify", file)
	}

	r.run(0, "check", file)
	r.run(0, "sync", file)
	r.expect("issues 110, projects 4, time_entries 110, users 2, versions 3", rows)
	r.expect("36", "select count(*) from mirror.issues where (status->'is_closed')::boolean")
	r.run(0, "verify", file)

	r.call("PUT /issues/1", table{"issue": table{"subject": "edited"}})
	r.call("PUT /time_entries/1", table{"time_entry": table{"hours": 2}})
	r.run(0, "sync", file)
	r.expect("edited", "select subject from mirror.issues where id = 1")
	r.expect("111", "select sum(hours)::int from mirror.time_entries")

	r.call("DELETE /issues/2", table{})
	r.call("DELETE /versions/1", table{})
	r.call("PUT /projects/shelved/archive", table{})
	settle("issues 109, projects 4, time_entries 109, users 2, versions 2")
	r.expect("3", "select count(*) from mirror.issues where project->>'name' = 'shelved'")
	r.run(0, "sync", file)
	r.run(0, "status", file)

	r.call("PUT /projects/shelved/unarchive", table{})
	r.call("DELETE /issues/110", table{})
	settle("issues 108, projects 4, time_entries 108, users 2, versions 2")

	r.call("PUT /projects/shelved/archive", table{})
	r.call("DELETE /projects/shelved", table{})
	settle("issues 106, projects 3, time_entries 106, users 2, versions 1")
	r.expect("0", "select count(*) from mirror.users where _raw ? 'api_key'")
	r.run(0, "status", file)
}
