package server_test

import (
	"testing"

	"github.com/tickrun/tickrun/pkg/api"
)

func TestTheAPIFollowsTheRulesOfAFile(t *testing.T) {
	n := start(t)
	const loose = `{"name": "sync", "http": {"url": "http://a", "method": "post"}, "overlap": "Queue",
		"schedule": "@daily", "jitter": "0s", "retries": 0, "outage_grace": "0s", "timeout": null}`
	n.send("POST /v1/tasks", loose).want(201, `"method":"POST"`, `"overlap":"queue"`, `"outage_grace":"0s"`)
	n.send("POST /v1/apply", file(loose)).want(200, `"unchanged":1`)

	const zeros = `{"name": "none", "command": "true", "Timeout": "0h", "shards": 0}`
	want := []string{"tasks[0] none shards", "tasks[0] none timeout"}
	equal(t, "created", n.faults("POST /v1/tasks", zeros), want)
	equal(t, "applied", n.faults("POST /v1/apply", file(zeros)), want)

	n.send("POST /v1/tasks", `{"name": "latin", "command": "caf\udce9"}`).want(400, "not UTF-8")
}

func TestATasksSlotsEndWithIt(t *testing.T) {
	n := start(t)
	n.define(`{"name": "brief", "command": "true", "schedule": "@daily",
		"starts_at": "2099-01-01T00:00:00Z", "ends_at": "2099-01-03T00:00:00Z"}`, `{"name": "by hand", "command": "true"}`)
	n.send("GET /v1/tasks/brief/slots", "").want(200, `["2099-01-01T00:00:00Z","2099-01-02T00:00:00Z"]`)
	equal(t, "with count", len(get[api.ComingSlots](n, "/v1/tasks/brief/slots?count=1").Next), 1)
	n.send("GET /v1/tasks/by%20hand/slots", "").want(200, `"next":[]`)
	n.send("GET /v1/tasks/brief/slots?count=1001", "").want(400, "count")
	n.send("GET /v1/tasks/nobody/slots", "").want(404)
}
