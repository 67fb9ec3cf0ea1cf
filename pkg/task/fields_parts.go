package task

func init() {
	const allowed = "overlap: " + string(OverlapAllow)
	declare(Field{
		Path: "overlap", Topic: TopicSlots, Visible: true,
		Help: "What becomes of a slot that comes during a run.", Default: string(OverlapSkip),
		Choices: []Choice{
			choice(OverlapSkip, "count the slot as skipped"),
			choice(OverlapQueue, "run it afterwards"),
			choice(OverlapReplace, "cancel the run first"),
			choice(OverlapAllow, "run it at the same time"),
		},
	}, Field{
		Path: "max_parallel", Topic: TopicSlots, Visible: true, Needs: []string{allowed},
		Help: "How many slots may run at once, beyond which they are skipped.", Default: "10",
		Min: 1, Max: MaxParallel, Example: "4",
	}, Field{
		Path: "every_node", Topic: TopicPlacement, Visible: true, Excludes: []string{"shards", allowed},
		Help:  "Runs each slot once on every node that has the labels.",
		check: checkEveryNode,
	}, Field{
		Path: "shards", Topic: TopicPlacement, Visible: true, Excludes: []string{allowed},
		Help: "Runs each slot this many times, on any nodes.",
		Min:  1, Max: MaxShards, Example: "8",
	})
}

func checkEveryNode(v *validator, s *Spec) {
	if _, pinned := s.RunsOn["node"]; pinned {
		v.add("every_node", "cannot be used with runs_on.node, which names one node; remove one of the two")
	}
}
