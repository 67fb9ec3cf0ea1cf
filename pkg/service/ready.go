package service

import (
	"context"
	"net/http"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/health"
)

// Ready reports whether the node could take a tick. Its error is fit for a
// caller without a token.
func (s *Service) Ready(ctx context.Context) error {
	self := s.engine.Node()
	self.Name = "" // not for strangers
	facts := health.Probe(ctx, s.store, self)
	s.logProbe(ctx, facts)
	if troubles := health.Unready(facts); len(troubles) > 0 {
		return api.NewProblem(http.StatusServiceUnavailable, "%s", troubles.Summary())
	}
	return nil
}

// logProbe keeps what the database said, which no reply may quote.
func (s *Service) logProbe(ctx context.Context, facts *health.Facts) {
	if facts.DatabaseError != nil && ctx.Err() == nil {
		s.log.Error("cannot write to the database", "error", facts.DatabaseError)
	}
}
