package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// headStart is how long a host has to answer before the next is tried as well.
const headStart = 300 * time.Millisecond

// primaryFinder connects to whichever of several hosts takes writes. pgx alone
// tries them in turn, so a host that drops packets would use up every attempt.
type primaryFinder struct {
	hosts  []driver.Connector
	latest atomic.Int64 // the host that last answered, which goes first
}

func postgresConnector(config *pgx.ConnConfig) driver.Connector {
	// A host comes twice in a row if it is to be tried with and without TLS.
	ways := append([]*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}},
		config.Fallbacks...)
	finder := &primaryFinder{}
	for len(ways) > 0 {
		host, count := config.Copy(), 1
		for count < len(ways) && ways[count].Host == ways[0].Host && ways[count].Port == ways[0].Port {
			count++
		}
		host.Host, host.Port, host.TLSConfig = ways[0].Host, ways[0].Port, ways[0].TLSConfig
		host.Fallbacks = ways[1:count]
		if host.ValidateConnect == nil {
			host.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
		}
		finder.hosts = append(finder.hosts, stdlib.GetConnector(*host))
		ways = ways[count:]
	}
	if len(finder.hosts) == 1 {
		// With nowhere else to go, reading is better than nothing.
		return stdlib.GetConnector(*config)
	}
	return finder
}

func (f *primaryFinder) Driver() driver.Driver { return f.hosts[0].Driver() }

type hostAnswer struct {
	host int
	conn driver.Conn
	err  error
}

func (f *primaryFinder) Connect(ctx context.Context) (driver.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan hostAnswer)
	first := int(f.latest.Load())
	var failures []error
	for tried := 0; len(failures) < len(f.hosts); {
		if tried < len(f.hosts) {
			go f.try(ctx, (first+tried)%len(f.hosts), answers)
			tried++
		}
		select {
		case answer := <-answers:
			if answer.err == nil {
				f.latest.Store(int64(answer.host))
				return answer.conn, nil
			}
			if refusedEverywhere(answer.err) {
				return nil, answer.err
			}
			failures = append(failures, answer.err)
		case <-time.After(headStart):
		case <-ctx.Done():
			return nil, errors.Join(append(failures, ctx.Err())...)
		}
	}
	return nil, errors.Join(failures...)
}

func (f *primaryFinder) try(ctx context.Context, host int, answers chan<- hostAnswer) {
	conn, err := f.hosts[host].Connect(ctx)
	select {
	case answers <- hostAnswer{host, conn, err}:
	case <-ctx.Done():
		if err == nil {
			_ = conn.Close() // another host was quicker
		}
	}
}

// refusedEverywhere reports whether err is one that a primary and its standbys share.
func refusedEverywhere(err error) bool {
	const wrongPassword, noDatabase = "28P01", "3D000"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains([]string{wrongPassword, noDatabase}, failure.Code)
}
