package databases

import (
	"crypto/rand"
	"syscall"
	"time"

	"github.com/tickrun/tickrun/pkg/dburl"
)

const user = "tickrun"

// Options are a private server's settings.
type Options struct {
	// Durable keeps the server's own fsync settings, as a benchmark must.
	// Without it a commit still survives Restart, but not a power cut.
	Durable bool
	// TLS offers TLS too, under a throwaway authority. See Server.TLSURL.
	TLS bool
	// Replicas lets a PostgreSQL server have them. See Server.StartReplica.
	Replicas bool
}

// Server is a private database server on loopback. It ends, and its files go,
// with Stop or with the process that started it. Crash, Restart and Stop must
// not be called at the same time.
type Server struct {
	// Certificates are set with Options.TLS.
	Certificates Certificates

	sandbox       *sandbox
	password      string
	command       []string
	url           string // of a database that always exists
	socketOptions string
	tlsOptions    string
	options       Options
	startedAt     time.Time
	unsaved       bool // PostgreSQL has synchronous_commit off
}

func startServer(crash syscall.Signal, options Options, setUp func(*Server) error) (*Server, error) {
	box, err := newSandbox(crash)
	if err != nil {
		return nil, err
	}
	s := &Server{sandbox: box, password: rand.Text(), options: options}
	if options.TLS {
		s.Certificates, err = writeCertificates(box)
	}
	if err == nil {
		err = setUp(s)
	}
	if err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// NewDatabase creates an empty database and returns its URL, with TLS off.
func (s *Server) NewDatabase() (string, error) { return createDatabase(s.url) }

// SocketURL turns a URL from NewDatabase into one that uses the unix socket.
func (s *Server) SocketURL(url string) string {
	return rewrite(url, func(p *dburl.Parts) { p.Host, p.Options = "", s.socketOptions })
}

// TLSURL turns a URL from NewDatabase into one that requires verified TLS.
func (s *Server) TLSURL(url string) string {
	return rewrite(url, func(p *dburl.Parts) { p.Options = s.tlsOptions })
}

// Crash ends the server at once, and leaves it down until Restart.
func (s *Server) Crash() { s.sandbox.kill() }

// Restart crashes the server, and returns when it is back on the same port
// with all that was committed, or all until StopSaving.
func (s *Server) Restart() error {
	s.Crash()
	if err := s.saveAgain(); err != nil {
		return err
	}
	// Only this server can answer on the socket, whoever holds the port.
	err := s.sandbox.serve(s.command, s.SocketURL(s.url))
	s.startedAt = time.Now()
	return err
}

// Stop ends the server and removes its files.
func (s *Server) Stop() { s.sandbox.remove() }
