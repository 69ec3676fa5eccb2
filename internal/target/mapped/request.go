package mapped

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/gapless/gapless/internal/target/wire"
)

// request is a compiled Request.
type request struct {
	method, base   string
	path           template
	query, headers map[string]template
	// body is nil for none.
	body func(context.Context, variables) (content []byte, contentType string, err error)
	soap bool
}

const soapEnvelope = `<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/"><soapenv:Body>%s</soapenv:Body></soapenv:Envelope>`

func (c *compiler) templates(place string, s scope, texts map[string]string) map[string]template {
	compiled := map[string]template{}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		compiled[name] = c.template(place+"."+name, s, texts[name])
	}
	return compiled
}

func (c *compiler) request(place, call, base string, given Request) *request {
	s := scope{call: call}
	r := &request{
		base: strings.TrimRight(cmp.Or(given.URL, base), "/"), path: c.template(place+".path", s, given.Path), soap: given.SOAP != "",
		query: c.templates(place+".query", s, given.Query), headers: c.templates(place+".headers", s, given.Headers),
	}
	c.addBody(r, place, s, given)
	r.method = strings.ToUpper(given.Method)
	if r.method == "" {
		r.method = map[bool]string{true: http.MethodGet, false: http.MethodPost}[r.body == nil && (call == lookupCall || call == byNumberCall)]
	}
	switch {
	case !slices.Contains([]string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}, r.method):
		c.fail(place+".method", "use GET, POST, PUT, PATCH or DELETE")
	case r.method == http.MethodGet && call == sendCall:
		c.fail(place+".method", "a send cannot be a GET, which HTTP clients and proxies repeat automatically")
	case given.Path != "" && !strings.HasPrefix(given.Path, "/") || strings.Contains(given.Path, "#") && len(r.path) == 1:
		c.fail(place+".path", "it must start with /, and have no #")
	case given.URL != "" && !isAddress(given.URL):
		c.fail(place+".url", "it must start with http:// or https://, and have no query or expression")
	}
	for name := range given.Headers {
		if !httpguts.ValidHeaderFieldName(name) {
			c.fail(place+".headers", "%q is not a name that HTTP allows", name)
		}
	}
	return r
}

func isAddress(text string) bool {
	address, err := url.Parse(text)
	return err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Host != "" && address.RawQuery+address.Fragment == "" && !strings.Contains(text, "{{")
}

var insertion = regexp.MustCompile(`\{\{\s*\w`)

func (c *compiler) addBody(r *request, place string, s scope, given Request) {
	set := func(body func(context.Context, variables) ([]byte, string, error)) {
		if r.body != nil {
			c.fail(place, "give only one of json, xml, soap, form, multipart and body")
		}
		r.body = body
	}
	for _, text := range []struct {
		key, source, wrapper, contentType string
		write                             writer
	}{
		{"xml", given.XML, "%s", "application/xml", writeXML},
		{"soap", given.SOAP, soapEnvelope, "text/xml; charset=utf-8", writeXML},
		{"body", given.Body, "%s", "application/octet-stream", writePlain},
	} {
		if text.source != "" {
			t := c.template(place+"."+text.key, s, text.source)
			set(func(ctx context.Context, v variables) ([]byte, string, error) {
				filled, err := t.fill(ctx, v, text.write)
				return fmt.Appendf(nil, text.wrapper, filled), text.contentType, err
			})
		}
	}
	if insertion.MatchString(given.JSON) {
		c.fail(place+".json", `it is one expression, so write "no": document.number, without {{ }} and its quotes`)
	}
	if e := c.expression(place+".json", source{scope: s, text: given.JSON}); e != nil {
		set(func(ctx context.Context, v variables) ([]byte, string, error) {
			value, err := e.value(ctx, v)
			if err != nil {
				return nil, "", err
			}
			encoded, err := appendJSON(nil, value)
			return encoded, "application/json", e.failure(err)
		})
	}
	if form := c.templates(place+".form", s, given.Form); len(form) > 0 {
		set(func(ctx context.Context, v variables) ([]byte, string, error) {
			values, err := fillAll(ctx, v, form, writePlain)
			return []byte(url.Values(values).Encode()), "application/x-www-form-urlencoded", err
		})
	}
	if len(given.Multipart) > 0 {
		set(c.multipart(place+".multipart", s, given.Multipart))
	}
}

func fillAll(ctx context.Context, v variables, templates map[string]template, write writer) (map[string][]string, error) {
	values := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		filled, err := templates[name].fill(ctx, v, write)
		if err != nil {
			return nil, err
		}
		values[name] = []string{filled}
	}
	return values, nil
}

func (c *compiler) multipart(place string, s scope, parts []Part) func(context.Context, variables) ([]byte, string, error) {
	values, filenames := make([]template, len(parts)), make([]template, len(parts))
	for i, part := range parts {
		at := fmt.Sprintf("%s[%d]", place, i)
		if part.Name == "" || !httpguts.ValidHeaderFieldValue(part.Name+part.ContentType) {
			c.fail(at, "it needs a name, and no line break in that or in content_type")
		}
		values[i], filenames[i] = c.template(at+".value", s, part.Value), c.template(at+".filename", s, part.Filename)
	}
	return func(ctx context.Context, v variables) ([]byte, string, error) {
		contents, headers, digest := make([]string, len(parts)), make([]textproto.MIMEHeader, len(parts)), sha256.New()
		for i, part := range parts {
			content, err := values[i].fill(ctx, v, writePlain)
			filename, badName := filenames[i].fill(ctx, v, writeHeader)
			if err := cmp.Or(err, badName); err != nil {
				return nil, "", err
			}
			contents[i], headers[i] = content, partHeader(part, filename)
			digest.Write([]byte(content + filename))
		}
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		// A boundary from the content is the same at every attempt, and no content can contain it. The rest writes to memory.
		_ = form.SetBoundary(hex.EncodeToString(digest.Sum(nil)))
		for i, content := range contents {
			to, _ := form.CreatePart(headers[i])
			_, _ = to.Write([]byte(content))
		}
		_ = form.Close()
		return body.Bytes(), form.FormDataContentType(), nil
	}
}

func partHeader(part Part, filename string) textproto.MIMEHeader {
	header := textproto.MIMEHeader{"Content-Disposition": {mime.FormatMediaType("form-data", map[string]string{"name": part.Name})}}
	if filename != "" {
		header.Set("Content-Disposition", multipart.FileContentDisposition(part.Name, filename))
		header.Set("Content-Type", "application/octet-stream")
	}
	if part.ContentType != "" {
		header.Set("Content-Type", part.ContentType)
	}
	return header
}

// build adds to the target's headers, which it does not change.
func (r *request) build(ctx context.Context, v variables, common http.Header) (wire.Request, error) {
	path, badPath := r.path.fill(ctx, v, writeURL)
	query, badQuery := fillAll(ctx, v, r.query, writePlain)
	headers, badHeader := fillAll(ctx, v, r.headers, writeHeader)
	if err := cmp.Or(badPath, badQuery, badHeader); err != nil {
		return wire.Request{}, err
	}
	built := wire.Request{Method: r.method, URL: r.base + path, Header: http.Header{"User-Agent": {"gapless"}}}
	if len(query) > 0 {
		built.URL += map[bool]string{false: "?", true: "&"}[strings.Contains(path, "?")] + url.Values(query).Encode()
	}
	if r.body != nil {
		content, contentType, err := r.body(ctx, v)
		if err != nil {
			return wire.Request{}, err
		}
		built.Body = content
		built.Header.Set("Content-Type", contentType)
	}
	if r.soap {
		built.Header.Set("SOAPAction", `""`)
	}
	maps.Copy(built.Header, common)
	for name, values := range headers {
		built.Header.Set(name, values[0])
	}
	return built, nil
}
