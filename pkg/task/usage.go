package task

// Usage is what the processes of a task's last run used, lost runs aside. It is
// zero if that run started no command.
type Usage struct {
	PeakMemory int64 `json:"peak_memory,omitempty"` // bytes
	CPUMicros  int64 `json:"cpu_us,omitempty"`
}

// CPUTime is in seconds.
func (u Usage) CPUTime() float64 { return float64(u.CPUMicros) / 1e6 }
