package task

func init() {
	declare(Field{
		Path: "external", Topic: TopicBasics, Visible: true,
		Help: "Something else starts the work, and reports to the task's ping URL.",
		Excludes: []string{
			"after", "after_failure", "jitter", "retries", "overlap", "outage_grace",
			"runs_on", "group", "every_node", "shards", "params", "outputs",
		},
	}, Field{
		Path: "http.async", Topic: TopicDetails, Visible: true,
		Help: "A 202 leaves the run open until the server calls the URL in Tickrun-Callback.",
	})
}
