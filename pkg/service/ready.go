package service

import (
	"context"

	"github.com/tickrun/tickrun/pkg/engine"
)

// Ready reports whether the node could take a tick.
func (s *Service) Ready(ctx context.Context) error {
	if s.engine.Draining() {
		return engine.ErrDraining
	}
	return s.store.Ping(ctx)
}
