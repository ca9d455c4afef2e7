package cluster_test

import (
	"crypto/tls"
	"io"
	"net"
	"net/url"
	"sync"
	"testing"
)

// proxy is a load balancer on loopback. It hands each new connection to the next backend.
type proxy struct {
	net.Listener
	mu       sync.Mutex
	open     []net.Conn
	backends []string
	accepted int
}

// startProxy ends TLS itself, if given a config.
func startProxy(t *testing.T, config *tls.Config, backends ...string) *proxy {
	p := &proxy{Listener: must(net.Listen("tcp", "127.0.0.1:0"))(t), backends: backends}
	if config != nil {
		p.Listener = tls.NewListener(p.Listener, config)
	}
	t.Cleanup(func() { _ = p.Close(); p.route() })
	go func() {
		for {
			client, err := p.Accept()
			if err != nil {
				return
			}
			p.forward(client)
		}
	}()
	return p
}

func (p *proxy) forward(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var server net.Conn
	if len(p.backends) > 0 {
		server, _ = net.Dial("tcp", p.backends[p.accepted%len(p.backends)])
	}
	if p.accepted++; server == nil {
		_ = client.Close()
		return
	}
	p.open = append(p.open, client, server)
	pipe := func(to, from net.Conn) { _, _ = io.Copy(to, from); _ = to.Close() }
	go pipe(client, server)
	go pipe(server, client)
}

// route drops every connection, and sends later ones to the backends given. With none, it turns them away.
func (p *proxy) route(backends ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.open {
		_ = conn.Close()
	}
	p.open, p.backends = nil, backends
}

// before rewrites a DSN to go through the proxy.
func (p *proxy) before(t *testing.T, dsn string) string {
	u := must(url.Parse(dsn))(t)
	u.Host = p.Addr().String()
	return u.String()
}
