package main

// hideEnvironment does nothing: macOS shows a process's environment to its user.
func hideEnvironment() error { return nil }
