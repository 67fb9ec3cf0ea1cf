package main

import (
	"fmt"
	"log/slog"
	"net"
)

func listen(s *settings, _ *slog.Logger) (net.Listener, error) {
	listener, err := net.Listen("tcp", s.listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return listener, nil
}
