// Package ui is the inspector: its page, and the routes that only the page calls. They
// read what is stored, and so need neither a thread's graph nor its types. Each answer
// is a bounded part of a thread, however long that is.
package ui

import (
	"embed"
	"mime"
	"net/http"
	"path"

	"github.com/deepstep-go/deepstep/server/internal/web"
)

//go:embed page
var page embed.FS

// policy lets the page reach only its own server, and turn no string into markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// ToPage redirects to the page from beside it. The address is relative, since the server
// may be mounted under a prefix that it cannot see.
func ToPage(r *web.Request) (any, error) {
	r.Writer.Header().Set("Location", "ui/")
	r.Writer.WriteHeader(http.StatusFound)
	return web.Sent, nil
}

func serveFile(r *web.Request) (any, error) {
	name := r.PathValue("file")
	if name == "" {
		name = "index.html"
	}
	data, err := page.ReadFile("page/" + name)
	if err != nil {
		return nil, web.Errorf(http.StatusNotFound, "the inspector has no file %.100q: open /ui/", name)
	}
	header := r.Writer.Header()
	header.Set("Content-Type", mime.TypeByExtension(path.Ext(name)))
	header.Set("Content-Security-Policy", policy)
	header.Set("Referrer-Policy", "same-origin")
	_, _ = r.Writer.Write(data) // nobody is left to tell
	return web.Sent, nil
}
