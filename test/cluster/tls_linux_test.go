package cluster_test

import (
	"crypto/tls"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"orchestrate/pkg/ch"
	"orchestrate/pkg/fault"
	"orchestrate/pkg/sandbox/sandboxtest"
)

// A process reads SSL_CERT_FILE once, so the one that trusts the proxy is a child, which finds its DSN here.
const trustedDSN = "TEST_TRUSTED_DSN"

func TestTLS(t *testing.T) {
	if dsn := os.Getenv(trustedDSN); dsn != "" {
		if got := must(ch.One[string](t.Context(), dial(t, dsn), "SELECT 'over TLS'"))(t); got != "over TLS" {
			t.Fatal(got)
		}
		return
	}
	issuer := httptest.NewTLSServer(nil) // only for its certificate, which is valid for 127.0.0.1
	issuer.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	node := sandboxtest.Server(t).Node
	eachProtocol(t, func(t *testing.T, p protocol) {
		front := startProxy(t, &tls.Config{Certificates: issuer.TLS.Certificates}, p.addr(node))
		dsn := strings.Replace(front.before(t, p.dsn(node, "default")), "http:", "https:", 1) + "?secure=true"

		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestTLS$", "-test.v")
		child.Env = append(os.Environ(), "SSL_CERT_FILE="+ca, trustedDSN+"="+dsn)
		if out, err := child.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: TestTLS") {
			t.Fatalf("%v\n%s", err, out)
		}
		_, err := ch.Dial(t.Context(), dsn, ch.Options{})
		wantFault(t, err, fault.Failed, "certificate signed by unknown authority")
		if strings.Contains(err.Error(), node.Password()) {
			t.Errorf("the password is in: %v", err)
		}
	})
}
