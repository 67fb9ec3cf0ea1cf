package command

// On macOS the figures are those that the system gives as a process ends.
const (
	canSample  = false
	maxrssUnit = 1
)

type scanner struct{}

func (*scanner) membersOf([]int) map[int][]process { return nil }

func shareOf(process) int64 { return 0 }

func inheritedMaxrss() int64 { return 0 }
