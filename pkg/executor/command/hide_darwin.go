package command

// HideEnvironment does nothing: macOS shows a process's environment to its user.
func HideEnvironment() error { return nil }
