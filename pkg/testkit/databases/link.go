package databases

import (
	"bufio"
	"context"
	"net"
	"time"
)

// maxSent bounds Commit.Sent on a connection that seldom commits.
const maxSent = 1 << 20

// Commit is a client's COMMIT that the proxy is holding back.
type Commit struct {
	// Sent is what the client sent since its last COMMIT, as on the wire, up to
	// about 1 MiB. It tells transactions apart by their arguments, and by
	// their SQL unless that was prepared earlier.
	Sent []byte

	link *link
}

// LoseReply hangs up on the client now. The server still gets the COMMIT.
func (c *Commit) LoseReply() { c.link.client.Close() }

// link is one client's connection through the proxy.
type link struct {
	proxy          *Proxy
	route          *route
	ctx            context.Context
	client, server net.Conn
}

// inFlight is a message on its way to the server.
type inFlight struct {
	message
	due time.Time
}

func (p *Proxy) connect(ctx context.Context, route *route, client net.Conn) {
	defer client.Close()
	if route.dropping.Load() {
		<-ctx.Done()
		return
	}
	server, err := new(net.Dialer).DialContext(ctx, route.network, route.address)
	if err != nil {
		return
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	context.AfterFunc(ctx, func() { server.Close() })

	l := &link{proxy: p, route: route, ctx: ctx, client: client, server: server}
	requests := make(chan inFlight, 1024)
	go l.readRequests(requests)
	go func() {
		l.forwardRequests(requests)
		// Closing only our half lets the server finish what it was sent.
		if l.awaitPassage() {
			_ = server.(interface{ CloseWrite() error }).CloseWrite() // it may be gone
		}
	}()
	l.forwardReplies()
}

func (l *link) readRequests(requests chan<- inFlight) {
	defer close(requests)
	for reader := bufio.NewReader(l.client); ; {
		m, err := l.proxy.read(reader)
		if err != nil {
			return
		}
		_, latency := l.proxy.conditions()
		select {
		case requests <- inFlight{m, time.Now().Add(latency)}:
		case <-l.ctx.Done():
			return
		}
	}
}

func (l *link) forwardRequests(requests <-chan inFlight) {
	var sent []byte
	for request := range requests {
		time.Sleep(time.Until(request.due))
		if request.isCommit() {
			if hook := l.proxy.takeCommitHook(); hook != nil {
				hook(&Commit{Sent: sent, link: l})
			}
			sent = nil
		} else if len(sent) < maxSent {
			sent = append(sent, request.bytes...)
		}
		if l.route.dropping.Load() {
			_, _ = l.server.Write(request.head) // the worst place to be cut; the rest never comes
		}
		if !l.pass(l.server, request.bytes) {
			return
		}
	}
}

func (l *link) forwardReplies() {
	buffer := make([]byte, 32<<10)
	for {
		n, err := l.server.Read(buffer)
		// A client that is gone may have sent more, which the server is still to get.
		if !l.pass(l.client, buffer[:n]) && l.ctx.Err() != nil || err != nil {
			return
		}
	}
}

func (l *link) pass(to net.Conn, data []byte) bool {
	if !l.awaitPassage() {
		return false
	}
	_, err := to.Write(data)
	return err == nil
}

// awaitPassage waits out a stall, and reports whether the link is still up.
func (l *link) awaitPassage() bool {
	if stall, _ := l.proxy.conditions(); stall != nil {
		select {
		case <-stall:
		case <-l.ctx.Done():
		}
	}
	if l.route.dropping.Load() {
		<-l.ctx.Done()
	}
	return l.ctx.Err() == nil
}
