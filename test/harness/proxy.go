package harness

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"

	"orchestrate/pkg/cutover"
	"orchestrate/pkg/sandbox"
)

// Fate is what becomes of a statement at the proxy.
type Fate string

// The fates. With Before and After the proxy is down, so the run cannot tidy up.
const (
	Pass Fate = "pass"
	// Before drops the statement.
	Before Fate = "before"
	// After lets the server finish it, and drops the reply.
	After Fate = "after"
	// Blip drops the reply alone.
	Blip Fate = "blip"
)

// Proxy stands between a run and its server's HTTP port.
type Proxy struct {
	DSN string
	// Down drops every request while it is set.
	Down atomic.Bool

	server *httptest.Server
}

// Sever takes the proxy down in the middle of a statement.
func (p *Proxy) Sever() {
	p.Down.Store(true)
	p.server.CloseClientConnections()
}

// proxy starts one. judge is asked about each statement that changes
// something, by its Label, and may edit it. The statement waits for the answer.
func (e *Estate) proxy(judge func(label string, sql *string) Fate) *Proxy {
	p, node := &Proxy{}, e.shape.Node
	transport := &http.Transport{DisableCompression: true}
	p.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		sql, fate := string(body), Pass
		if label := Label(sql); label != "" && !p.Down.Load() {
			fate = judge(label, &sql)
		}
		if fate == Before {
			p.Down.Store(true)
		}
		if err != nil || p.Down.Load() {
			panic(http.ErrAbortHandler)
		}
		// A statement that has reached the server runs on, whatever becomes of its client.
		request := r.Clone(e.t.Context())
		request.RequestURI, request.URL.Scheme, request.URL.Host = "", "http", node.HTTPAddr()
		request.Body, request.ContentLength = io.NopCloser(strings.NewReader(sql)), int64(len(sql))
		response, err := transport.RoundTrip(request)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
		if fate == After {
			p.Down.Store(true)
		}
		if err != nil || p.Down.Load() || fate == Blip {
			panic(http.ErrAbortHandler)
		}
		maps.Copy(w.Header(), response.Header)
		w.WriteHeader(response.StatusCode)
		_, _ = w.Write(body)
	}))
	e.t.Cleanup(func() { p.server.Close(); transport.CloseIdleConnections() })
	p.DSN = (&url.URL{Scheme: "http", User: url.UserPassword(sandbox.Admin, node.Password()), Host: p.server.Listener.Addr().String(), Path: e.Name}).String()
	return p
}

// Options connect through the proxy, with the routine gates confirmed.
func (p *Proxy) Options() cutover.Options {
	return cutover.Options{DSNs: []string{p.DSN}, Confirm: Routine}
}

var (
	ledgerEntry = regexp.MustCompile(`^INSERT INTO \S+ledger\S* .*? SELECT \d+, '\w+', '(\w+)'`)
	change      = regexp.MustCompile("(?s)^(INSERT|CREATE|DROP|ALTER|DELETE|TRUNCATE|OPTIMIZE|RENAME|EXCHANGE|SYSTEM FLUSH DISTRIBUTED)\\b[^.]*\\.`?(\\w+)`?\\s*(VALUES|ATTACH|MOVE|MODIFY|RESET|UPDATE|DELETE)?")
)

// Label names a statement in a way that is the same in every run, as "record-swept",
// "exchange-items" or "drop-mirror". It is empty for one that only reads, and for a heartbeat.
func Label(sql string) string {
	sql = strings.TrimSpace(sql)
	if m := ledgerEntry.FindStringSubmatch(sql); m != nil {
		if m[1] == "beat" {
			return ""
		}
		return "record-" + m[1]
	}
	m := change.FindStringSubmatch(sql)
	if m == nil {
		return ""
	}
	if m[1] == "EXCHANGE" && strings.Contains(sql, "wrapping") {
		return "exchange-wrapper"
	}
	return strings.ToLower(strings.Join(strings.Fields(m[1]+" "+strings.TrimPrefix(m[2], "items_orchestrate_")+" "+m[3]), "-"))
}
