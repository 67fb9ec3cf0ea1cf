package api_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/tickrun/tickrun/pkg/api"
)

func ExampleConnect() {
	node := cannedNode()
	defer node.Close()

	client, err := api.Connect(node.URL, api.Credentials{Token: "the value of TICKRUN_TOKEN"})
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range []string{"nightly backup", "typo"} {
		reply, err := client.GetTaskWithResponse(context.Background(), name)
		if problem, ok := errors.AsType[*api.Problem](err); ok {
			fmt.Println(problem.Status, problem.Detail)
			continue
		} else if err != nil {
			log.Fatal(err)
		}
		fmt.Println(reply.JSON200.Name, "is", reply.JSON200.Status)
	}
	// Output:
	// nightly backup is idle
	// 404 there is no task "typo"
}

// cannedNode stands in for a trigger process.
func cannedNode() *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(api.VersionHeader, "dev")
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/v1/tasks/nightly backup" {
			fmt.Fprint(w, `{"name": "nightly backup", "status": "idle"}`)
			return
		}
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, `{"status": 404, "detail": "there is no task \"typo\""}`)
	}))
}
