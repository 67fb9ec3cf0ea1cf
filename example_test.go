package tickrun_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/tickrun/tickrun"
)

// scratchDatabase stands in for a service's postgres://… or mysql://….
func scratchDatabase() (path string, remove func()) {
	folder, err := os.MkdirTemp("", "tickrun")
	if err != nil {
		log.Fatal(err)
	}
	return filepath.Join(folder, "tickrun.db"), func() { os.RemoveAll(folder) }
}

var quiet = slog.New(slog.DiscardHandler)

// A function runs on a schedule, and is tried again when it fails.
func Example() {
	database, remove := scratchDatabase()
	defer remove()
	ctx := context.Background()
	node, err := tickrun.Open(ctx, tickrun.Options{Database: database, Log: quiet})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	attempts := make(chan int, 100)
	err = node.Handle("send-digest", func(_ context.Context, run tickrun.Run) error {
		attempts <- run.Attempt
		if run.Attempt == 1 {
			return errors.New("the mail server is busy")
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	err = node.Apply(ctx, tickrun.Task{
		Name: "digest", Schedule: "@every 2s", Func: "send-digest",
		Retries: 1, RetryDelay: tickrun.Duration(10 * time.Millisecond),
	})
	if err != nil {
		log.Fatal(err)
	}
	node.SelfTick()

	fmt.Println("attempt", <-attempts)
	fmt.Println("attempt", <-attempts)
	// Output:
	// attempt 1
	// attempt 2
}

// The API and the console go under a path of the service's own mux.
func ExampleNode_Handler() {
	database, remove := scratchDatabase()
	defer remove()
	node, err := tickrun.Open(context.Background(), tickrun.Options{
		Database: database, Log: quiet, PathPrefix: "/cron", Token: "from-your-secret-store",
	})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	mux := http.NewServeMux()
	mux.Handle("/cron/", node.Handler())

	for _, token := range []string{"", "from-your-secret-store"} {
		request, reply := httptest.NewRequest(http.MethodGet, "/cron/v1/tasks", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		mux.ServeHTTP(reply, request)
		fmt.Println(reply.Code)
	}
	// Output:
	// 401
	// 200
}

// A task file can be embedded in the program. Its mistakes come with their lines.
func ExampleParseFile() {
	_, err := tickrun.ParseFile("tasks.yaml", []byte("tasks:\n  - {name: digest, func: send-digest, retries: -1}"))
	fmt.Printf("%.12s\n", err)
	// Output: tasks.yaml:2
}
