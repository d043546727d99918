package web

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"

	"oarlock.dev/sdk/failure"
	"oarlock.dev/sdk/secrets"
)

// body asks for a response's bytes at the first Read, so that code which only wants the status needs
// no `reveal`.
type body struct {
	handle secrets.Handle
	reveal revealer
	isGzip bool

	content io.Reader
	err     error
}

func (b *body) Read(buffer []byte) (int, error) {
	if b.content == nil && b.err == nil {
		b.content, b.err = b.open()
	}
	if b.err != nil {
		return 0, b.err
	}
	return b.content.Read(buffer)
}

func (b *body) open() (io.Reader, error) {
	content, err := b.reveal(b.handle)
	if failure.Is(err, failure.Denied) {
		return nil, fmt.Errorf("the response's body is hidden: to read it, the `http` rule must say "+
			"`reveal: true` in both the needs and the grants: %w", err)
	}
	if err != nil {
		return nil, err
	}
	if b.isGzip {
		return gzip.NewReader(bytes.NewReader(content))
	}
	return bytes.NewReader(content), nil
}

func (b *body) Close() error {
	b.content = nil
	b.err = http.ErrBodyReadAfterClose
	return nil
}
