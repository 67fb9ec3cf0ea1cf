package engine

// signal wakes one goroutine. It is kept until that goroutine takes it, and
// several count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// take reports whether a signal had come, and does not wait.
func (s signal) take() bool {
	select {
	case <-s:
		return true
	default:
		return false
	}
}

// waiters is the signals to send, once, when there is room. Its owner guards it.
type waiters map[signal]struct{}

func (w waiters) add(s signal) { w[s] = struct{}{} }

func (w waiters) wake() {
	for s := range w {
		s.send()
	}
	clear(w)
}
