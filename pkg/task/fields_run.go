package task

func init() {
	retried := []string{"retries"}
	declare(Field{
		Path: "timeout", Topic: TopicBasics, Visible: true,
		Help: "A run that takes longer is killed.", Default: "1h", Example: "20m",
	}, Field{
		Path: "retries", Topic: TopicFailure, Visible: true,
		Help: "Further attempts after a failure.", Default: "0", Max: 1000, Example: "3",
	}, Field{
		Path: "retry_delay", Topic: TopicFailure, Visible: true, Needs: retried,
		Help: "The wait before the first retry, which doubles each time up to 1h.", Default: "10s",
		Max: int64(MaxRetryDelay), Example: "1m",
	}, Field{
		Path: "retry_on", Topic: TopicFailure, Visible: true, Needs: retried,
		Help: "The outcomes to retry.", Default: string(Failed),
		Choices: []Choice{choice(Failed, ""), choice(TimedOut, ""), choice(Lost, ""), choice(Interrupted, "")},
	}, Field{
		Path: "outage_grace", Topic: TopicPlacement, Visible: true,
		Help:    "How long a run may outlive its node's lease, where 0 is not at all.",
		Default: "until it is next due", AllowZero: true, Example: "30m",
	})
}
