package rig

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/tickrun/tickrun/pkg/api"
)

// Node is a trigger process with default settings, on a free loopback port.
type Node struct {
	*Process
	URL, Token string
	API        *api.ClientWithResponses
}

// StartNode returns once the node listens.
func (r *Rig) StartNode(ctx context.Context, trigger, database string, env ...string) (*Node, error) {
	n := &Node{Token: rand.Text() + rand.Text()}
	env = append([]string{"TICKRUN_TOKEN=" + n.Token, "TICKRUN_DATABASE=" + database}, env...)
	var err error
	if n.Process, err = r.Start(ctx, env, trigger, "--listen", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	if err := n.connect(); err != nil {
		n.Stop()
		return nil, err
	}
	return n, nil
}

func (n *Node) connect() error {
	line, err := n.AwaitLine(`"msg":"listening"`)
	if err != nil {
		return err
	}
	var entry struct{ URL string }
	if err := json.Unmarshal([]byte(line), &entry); err != nil {
		return err
	}
	n.URL = entry.URL
	n.API, err = api.Connect(n.URL, api.Credentials{Token: n.Token})
	return err
}

// Tick sends a tick and returns how many runs it claimed.
func (n *Node) Tick(ctx context.Context, window time.Duration) (int, error) {
	reply, err := n.API.TickWithResponse(ctx, &api.TickParams{Window: window.Round(time.Millisecond).String()})
	if err != nil {
		return 0, err
	}
	return reply.JSON200.Claimed, nil
}
