package service

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/health"
)

// Ready reports whether the node could take a tick. Its error is fit for a
// caller without a token.
func (s *Service) Ready(ctx context.Context) error {
	facts := s.probe(ctx)
	facts.Self.Name = "" // not for strangers
	if troubles := health.Unready(facts); len(troubles) > 0 {
		return api.NewProblem(http.StatusServiceUnavailable, "%s", troubles.Summary())
	}
	return nil
}

// probe logs the database's own words, which no reply may quote.
func (s *Service) probe(ctx context.Context) *health.Facts {
	facts := health.Probe(ctx, s.store, s.engine.Node())
	if err := facts.DatabaseError; err != nil && ctx.Err() == nil {
		s.log.Error("cannot write to the database", "error", cmp.Or(errors.Unwrap(err), err))
	}
	return facts
}
