package task

func init() {
	declare(Field{
		Path: "func", Label: "Function", Topic: TopicBasics, Visible: true,
		Help:  "The name under which a Go program has registered the function to call.",
		Style: StyleName, MaxSize: MaxNameLength, Example: "send-digest",
	})
}
