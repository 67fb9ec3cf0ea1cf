package rig

import (
	"os"
	"time"

	"github.com/prometheus/procfs"
)

// CPUTime adds up the processor time of all that the harness has started: nodes,
// their commands and database servers. Other work on the machine moves it far
// less than it moves the time on the clock.
func CPUTime() (time.Duration, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return 0, err
	}
	children := map[int][]procfs.ProcStat{}
	for _, process := range all {
		stat, err := process.Stat()
		if err == nil { // others' processes come and go meanwhile
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	const clockTick = 10 * time.Millisecond
	var total time.Duration
	for queue := children[os.Getpid()]; len(queue) > 0; queue = queue[1:] {
		stat := queue[0]
		own, reaped := int(stat.UTime+stat.STime), stat.CUTime+stat.CSTime
		total += time.Duration(own+reaped) * clockTick
		queue = append(queue, children[stat.PID]...)
	}
	return total, nil
}
