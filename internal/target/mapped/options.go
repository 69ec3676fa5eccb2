// Package mapped is the target whose calls, and the meaning of whose replies, are configuration; see docs/mapped.md.
package mapped

import "reflect"

// Options are the settings of a target of this kind.
type Options struct {
	Secrets        map[string]string `yaml:"secrets,omitempty"`
	Basic          *Basic            `yaml:"basic,omitempty"`
	OAuth2         *OAuth2           `yaml:"oauth2,omitempty"`
	Login          *Login            `yaml:"login,omitempty"`
	Send           *Call             `yaml:"send,omitempty"`
	Lookup         *Call             `yaml:"lookup,omitempty"`
	LookupByNumber *Call             `yaml:"lookup_by_number,omitempty"`
	Revoke         *Call             `yaml:"revoke,omitempty"`
}

// Given reports whether any is set.
func (o Options) Given() bool { return !reflect.ValueOf(o).IsZero() }

// Basic is HTTP's basic authentication. Both may be templates.
type Basic struct {
	Username string `yaml:"username"`
	Password string `yaml:"password"`
}

// OAuth2 is the client credentials grant. The id and the secret may be templates.
type OAuth2 struct {
	TokenURL     string            `yaml:"token_url"`
	ClientID     string            `yaml:"client_id"`
	ClientSecret string            `yaml:"client_secret"`
	Scopes       []string          `yaml:"scopes,omitempty"`
	Parameters   map[string]string `yaml:"parameters,omitempty"`
}

// Request has at most one kind of body.
type Request struct {
	Method string `yaml:"method,omitempty"`
	// URL replaces the target's, for a service on another host.
	URL     string            `yaml:"url,omitempty"`
	Path    string            `yaml:"path,omitempty"`
	Query   map[string]string `yaml:"query,omitempty"`
	Headers map[string]string `yaml:"headers,omitempty"`

	JSON      string            `yaml:"json,omitempty"`
	XML       string            `yaml:"xml,omitempty"`
	SOAP      string            `yaml:"soap,omitempty"`
	Form      map[string]string `yaml:"form,omitempty"`
	Multipart []Part            `yaml:"multipart,omitempty"`
	Body      string            `yaml:"body,omitempty"`
}

// Part is one of a multipart form.
type Part struct {
	Name        string `yaml:"name"`
	Value       string `yaml:"value"`
	Filename    string `yaml:"filename,omitempty"`
	ContentType string `yaml:"content_type,omitempty"`
}

// Login is a call that opens a session.
type Login struct {
	Request `yaml:",inline"`
	Token   string `yaml:"token"`
	// Expired is about the reply to any other call, and Refused about the login's own.
	Expired string `yaml:"expired,omitempty"`
	Refused string `yaml:"refused,omitempty"`
}

// Call is a request, and what its replies mean.
type Call struct {
	Request `yaml:",inline"`
	Replies []Reply `yaml:"replies,omitempty"`
	// Also are more places that a lookup must ask before a document is absent.
	Also []Call `yaml:"also,omitempty"`
}

// Reply is one rule. All but Outcome and NumberUsed are expressions.
type Reply struct {
	When       string            `yaml:"when"`
	Outcome    string            `yaml:"outcome"`
	NumberUsed bool              `yaml:"number_used,omitempty"`
	Number     string            `yaml:"number,omitempty"`
	UUID       string            `yaml:"uuid,omitempty"`
	IssueDate  string            `yaml:"issue_date,omitempty"`
	Hash       string            `yaml:"content_hash,omitempty"`
	Reference  string            `yaml:"reference,omitempty"`
	Reason     string            `yaml:"reason,omitempty"`
	Details    map[string]string `yaml:"details,omitempty"`
}

// URLs are those beside the target's own that it calls.
func (o Options) URLs() (urls []string) {
	if o.OAuth2 != nil {
		urls = append(urls, o.OAuth2.TokenURL)
	}
	if o.Login != nil && o.Login.URL != "" {
		urls = append(urls, o.Login.URL)
	}
	for _, first := range []*Call{o.Send, o.Lookup, o.LookupByNumber, o.Revoke} {
		if first == nil {
			continue
		}
		for _, call := range append([]Call{*first}, first.Also...) {
			if call.URL != "" {
				urls = append(urls, call.URL)
			}
		}
	}
	return urls
}

// SecretTexts are those that no answer or log may show.
func (o Options) SecretTexts() (texts []string) {
	for _, secret := range o.Secrets {
		texts = append(texts, secret)
	}
	if o.Basic != nil {
		texts = append(texts, o.Basic.Password)
	}
	if o.OAuth2 != nil {
		texts = append(texts, o.OAuth2.ClientSecret)
	}
	return texts
}
