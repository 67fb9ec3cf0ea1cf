package service

import (
	"context"
	"regexp"
	"slices"

	"github.com/tickrun/tickrun/pkg/api"
	"github.com/tickrun/tickrun/pkg/auth"
	"github.com/tickrun/tickrun/pkg/store"
	"github.com/tickrun/tickrun/pkg/task"
)

var (
	tokenName = regexp.MustCompile(`^[\pL\pN]([\pL\pN_.@ -]{0,118}[\pL\pN])?$`)
	// The audit log must not confuse a named token with a node's own.
	reservedName = regexp.MustCompile(`(?i)^(local|tickrun|tickrun_.*token)$`)
)

// CreateToken makes a named token and returns its secret, this once.
func (s *Service) CreateToken(
	ctx context.Context, c Caller, request api.TokenRequest,
) (created api.NewToken, err error) {
	secret := auth.NewNamedToken()
	err = s.define(ctx, c, auth.Admin, func(tx *store.Tx) error {
		if !tokenName.MatchString(request.Name) {
			return badRequest("%s cannot name a token; "+
				"use up to 120 letters and digits, with spaces and _ . @ - between them", task.Quote(request.Name))
		}
		if reservedName.MatchString(request.Name) {
			return badRequest("%q is reserved for a node's own tokens; choose another name", request.Name)
		}
		if err := request.Role.Validate(); err != nil {
			return badRequest("%v", err)
		}
		tokens, err := tx.Tokens()
		if err != nil {
			return err
		}
		if slices.ContainsFunc(tokens, func(t store.Token) bool { return t.Name == request.Name }) {
			return conflict("there is a token %q already; revoke it or choose another name", request.Name)
		}
		token := store.Token{
			Hash: auth.Hash(secret), Name: request.Name, Role: string(request.Role),
			CreatedBy: c.Name, CreatedAt: tx.Now, ExpiresAt: endAfter(tx.Now, request.ExpiresIn),
		}
		if err := tx.AddToken(token); err != nil {
			return err
		}
		created = api.NewToken{
			Token: secret, Name: token.Name, Role: request.Role,
			CreatedBy: c.Name, CreatedAt: tx.Now.Std(), ExpiresAt: instant(token.ExpiresAt),
		}
		return tx.Audit(c.did("token.create", token.Name, "role "+token.Role+", "+lasting(request.ExpiresIn)))
	})
	return created, err
}

// ListTokens lists the named tokens, expired ones included.
func (s *Service) ListTokens(ctx context.Context, c Caller) (list api.TokenList, err error) {
	err = s.view(ctx, c, auth.Admin, func(tx *store.Tx) error {
		tokens, err := tx.Tokens()
		list.Tokens = convert(tokens, func(t store.Token) api.Token {
			return api.Token{
				Name: t.Name, Role: auth.Role(t.Role),
				CreatedBy: t.CreatedBy, CreatedAt: t.CreatedAt.Std(), ExpiresAt: instant(t.ExpiresAt),
			}
		})
		return err
	})
	return list, err
}

// RevokeToken deletes a named token, which ends its sessions too.
func (s *Service) RevokeToken(ctx context.Context, c Caller, name string) error {
	return s.update(ctx, c, auth.Admin, func(tx *store.Tx) error {
		if err := tx.DeleteToken(name); err != nil {
			return ifMissing(err, notFound("there is no named token %s", task.Quote(name)))
		}
		return tx.Audit(c.did("token.revoke", name, ""))
	})
}
