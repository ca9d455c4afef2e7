package ch

import (
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"net/http"

	"github.com/ClickHouse/clickhouse-go/v2"

	"orchestrate/pkg/fault"
)

// The server's error codes that the tool acts on.
const (
	BadArguments = 36
	UnknownTable = 60
	Timeout      = 159
	ReadOnly     = 164
	OutOfMemory  = 241
	NodeDown     = 279
	AccessDenied = 497
)

// Code is the server's code for an error, or 0 if it is not the server's.
func Code(err error) int {
	if e, ok := errors.AsType[*clickhouse.Exception](err); ok {
		return int(e.Code)
	}
	return 0
}

// Lost reports whether the connection broke, so that the statement may or may not have run.
func Lost(err error) bool {
	if e, ok := errors.AsType[*clickhouse.HTTPError](err); ok && Code(err) == 0 {
		return e.StatusCode >= http.StatusBadGateway
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.EOF) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, errOtherNode)
}

// Queued explains a DDL timeout, after which the statement still runs on the nodes that were late.
func Queued(err error) error {
	if Code(err) == Timeout {
		return fault.Unknown.Errorf("the statement is still queued for some nodes; see system.distributed_ddl_queue, "+
			"and run the same command again once they are back: %w", err)
	}
	return err
}
