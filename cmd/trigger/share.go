package main

import (
	"context"
	"net"
)

// sharedListener can be closed without closing the port, so that one server
// can take over from another and no caller is refused in between.
type sharedListener struct {
	net.Listener
	accepted <-chan accepted
	closed   context.Context
	close    context.CancelFunc
}

type accepted struct {
	conn net.Conn
	err  error
}

// share accepts connections until the second listener is closed.
func share(listener net.Listener) (first, second *sharedListener) {
	results := make(chan accepted)
	view := func() *sharedListener {
		closed, cancel := context.WithCancel(context.Background())
		return &sharedListener{Listener: listener, accepted: results, closed: closed, close: cancel}
	}
	first, second = view(), view()
	go func() {
		for second.closed.Err() == nil {
			conn, err := listener.Accept()
			select {
			case results <- accepted{conn, err}:
			case <-second.closed.Done():
			}
		}
	}()
	return first, second
}

func (l *sharedListener) Accept() (net.Conn, error) {
	select {
	case result := <-l.accepted:
		return result.conn, result.err
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func (l *sharedListener) Close() error {
	l.close()
	return nil
}
