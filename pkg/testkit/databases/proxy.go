package databases

import (
	"bufio"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tickrun/tickrun/pkg/dburl"
	"github.com/tickrun/tickrun/pkg/dburl/pgurl"
)

// Proxy stands between clients and a database, and fails as networks do.
// Its methods are safe for concurrent use.
type Proxy struct {
	// URL reaches the database through the proxy, with TLS off.
	URL string

	listener net.Listener
	read     func(*bufio.Reader) (message, error)

	mu         sync.Mutex
	route      *route          // of new connections
	uncut      context.Context // done from Cut until Heal; connections live no longer
	cut        context.CancelFunc
	stall      chan struct{} // not nil from Stall until Heal, which closes it
	latency    time.Duration
	onCommit   func(*Commit)
	nextCommit []func(*Commit)
}

// route is the way to the server that some connections share.
type route struct {
	network, address string
	dropping         atomic.Bool
}

func routeTo(url string) (*route, error) {
	if isMySQL(url) {
		config, err := dburl.MySQL(url)
		if err != nil {
			return nil, err
		}
		return &route{network: config.Net, address: config.Addr}, nil
	}
	config, err := pgurl.Postgres(url)
	if err != nil {
		return nil, err
	}
	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	return &route{network: network, address: address}, nil
}

// NewProxy starts a proxy on loopback for a postgres:// or mysql:// URL.
func NewProxy(url string) (*Proxy, error) {
	route, err := routeTo(url)
	if err != nil {
		return nil, err
	}
	p := &Proxy{route: route, read: readPostgres}
	if isMySQL(url) {
		p.read = readMySQL
	}
	if p.listener, err = net.Listen("tcp", loopback("0")); err != nil {
		return nil, err
	}
	p.URL = plainURL(url, p.listener.Addr().String())
	p.uncut, p.cut = context.WithCancel(context.Background())
	go p.accept()
	return p, nil
}

// Close ends the proxy and its connections.
func (p *Proxy) Close() {
	p.listener.Close()
	p.Cut()
}

// Cut closes every connection, and each new one at once, until Heal.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
}

// Stall holds back all that either side sends, even a hang-up, until Heal.
func (p *Proxy) Stall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stall == nil {
		p.stall = make(chan struct{})
	}
}

// Drop loses all packets, as a firewall that forgot its connections does. Those
// that are open, or are opened before Heal, never hear anything again: neither
// an answer nor a hang-up. PostgreSQL still gets the start of the next query.
func (p *Proxy) Drop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.route.dropping.Store(true)
}

// Redirect sends new connections to the server of another URL, as the address
// of a managed database does after a failover.
func (p *Proxy) Redirect(url string) error {
	route, err := routeTo(url)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.route = route
	return nil
}

// Heal ends a cut and a stall, and lets new connections through after Drop.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.route.dropping.Load() {
		p.route = &route{network: p.route.network, address: p.route.address}
	}
	if p.uncut.Err() != nil {
		p.uncut, p.cut = context.WithCancel(context.Background())
	}
	if p.stall != nil {
		close(p.stall)
		p.stall = nil
	}
}

// SetLatency adds this much to every round trip. What a client sends without
// waiting for a reply travels together, as it does on a network.
func (p *Proxy) SetLatency(roundTrip time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latency = roundTrip
}

// OnCommit has hook called for every COMMIT, until it is set to nil. The server
// gets the COMMIT only when hook returns, so the transaction is open and holds
// its locks till then. Hooks of different connections run at the same time.
func (p *Proxy) OnCommit(hook func(*Commit)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.onCommit = hook
}

// OnNextCommit is OnCommit for one COMMIT only.
func (p *Proxy) OnNextCommit(hook func(*Commit)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.nextCommit = append(p.nextCommit, hook)
}

// LoseNextCommitReply hangs up on the next client that commits, and passes its
// COMMIT on after the delay. The channel closes when the server is done with it.
func (p *Proxy) LoseNextCommitReply(delay time.Duration) <-chan struct{} {
	done := make(chan struct{})
	p.OnNextCommit(func(c *Commit) {
		context.AfterFunc(c.link.ctx, func() { close(done) })
		c.LoseReply()
		time.Sleep(delay)
	})
	return done
}

func (p *Proxy) takeCommitHook() func(*Commit) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.nextCommit) == 0 {
		return p.onCommit
	}
	hook := p.nextCommit[0]
	p.nextCommit = p.nextCommit[1:]
	return hook
}

func (p *Proxy) conditions() (stall <-chan struct{}, latency time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stall, p.latency
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		go p.connect(p.uncut, p.route, client)
		p.mu.Unlock()
	}
}
