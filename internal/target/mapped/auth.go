package mapped

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/session"
	"github.com/gapless/gapless/internal/target/wire"
)

// login is a compiled Login.
type login struct {
	*request
	token, expired, refused *expression
}

const (
	defaultExpired = "reply.status == 401"
	defaultRefused = "reply.status in [400, 401, 403]"
)

// fixed fills a template that has only the secrets.
func (c *compiler) fixed(place, text string, write writer) string {
	t := c.template(place, scope{call: loginCall}, text)
	if c.err != nil {
		return ""
	}
	filled, err := t.fill(context.Background(), variables{"secrets": c.secrets}, write)
	if err != nil {
		c.fail(place, "it cannot be evaluated, or has a character that is not allowed there")
	}
	return filled
}

func (c *compiler) addAuthentication(t *Target, base string, headers map[string]string, o Options) {
	for name, value := range headers {
		if strings.Contains(value, "{{") && sessionUse.MatchString(value) {
			t.sessionHeaders[name] = c.template("headers."+name, scope{}, value)
		} else {
			t.headers.Set(name, c.fixed("headers."+name, value, writeHeader))
		}
	}
	if o.Basic != nil {
		pair := c.fixed("basic.username", o.Basic.Username, writePlain) + ":" + c.fixed("basic.password", o.Basic.Password, writePlain)
		t.headers.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(pair)))
	}
	ofReply := func(key, text string, boolean bool) *expression {
		return c.expression("login."+key, source{scope{loginCall, true}, text, boolean})
	}
	switch {
	case o.OAuth2 != nil && (o.Login != nil || o.Basic != nil):
		c.fail("oauth2", "it cannot be used together with login or basic")
	case o.OAuth2 != nil:
		t.oauth2, t.login = c.oauth2(o.OAuth2), &login{expired: ofReply("expired", defaultExpired, true)}
	case o.Login != nil && o.Login.Token == "":
		c.fail("login", "token is required")
	case o.Login != nil:
		t.login = &login{
			request: c.request(loginCall, loginCall, base, o.Login.Request), token: ofReply("token", o.Login.Token, false),
			expired: ofReply("expired", cmp.Or(o.Login.Expired, defaultExpired), true), refused: ofReply("refused", cmp.Or(o.Login.Refused, defaultRefused), true),
		}
	}
}

func (c *compiler) oauth2(given *OAuth2) *clientcredentials.Config {
	config := &clientcredentials.Config{
		ClientID: c.fixed("oauth2.client_id", given.ClientID, writePlain), ClientSecret: c.fixed("oauth2.client_secret", given.ClientSecret, writePlain),
		TokenURL: given.TokenURL, Scopes: given.Scopes, EndpointParams: url.Values{},
	}
	for name, value := range given.Parameters {
		config.EndpointParams.Set(name, value)
	}
	if !isAddress(given.TokenURL) || config.ClientID == "" {
		c.fail("oauth2", "it needs a client_id, and a token_url that starts with http:// or https://")
	}
	return config
}

func (t *Target) logIn(ctx context.Context) session.Login {
	if t.oauth2 != nil {
		return t.fetchToken(ctx)
	}
	built, err := t.login.build(ctx, variables{"secrets": t.secrets}, t.headers)
	if err != nil {
		return session.Login{Failure: target.Answer{Detail: "its request cannot be built"}}
	}
	reply := t.client.Do(ctx, built)
	if reply.Status == 0 {
		return session.Login{Failure: reply.Answer}
	}
	v := withReply(ctx, nil, reply)
	if refused, _ := t.login.refused.holds(ctx, v); refused {
		reply.Detail += ": check the credentials"
		return session.Login{Failure: reply.Answer, Refused: true}
	}
	// The reply is never quoted, since it may hold a token.
	token, _ := t.login.token.text(ctx, v)
	if token == "" || reply.Status >= http.StatusBadRequest {
		reply.Detail += ", with no token"
		return session.Login{Failure: reply.Answer}
	}
	return session.Login{Token: token}
}

func (t *Target) fetchToken(ctx context.Context) session.Login {
	token, err := t.oauth2.Token(context.WithValue(ctx, oauth2.HTTPClient, t.client.HTTP()))
	if refusal, answered := errors.AsType[*oauth2.RetrieveError](err); answered {
		status := refusal.Response.StatusCode
		return session.Login{
			Failure: target.Answer{Detail: "token_url answered " + strconv.Itoa(status), Reason: wire.Text(refusal.ErrorCode), RetryAfter: wire.RetryAfter(refusal.Response.Header)},
			Refused: slices.Contains([]int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden}, status),
		}
	}
	if failure, unreached := errors.AsType[*url.Error](err); unreached {
		return session.Login{Failure: target.Answer{Detail: "no reply from token_url: " + failure.Err.Error()}}
	} else if err != nil {
		return session.Login{Failure: target.Answer{Detail: "token_url answered with no token"}}
	}
	opened := session.Login{Token: token.AccessToken}
	if !token.Expiry.IsZero() {
		// A little early, so that no call leaves with a token that ends on its way.
		opened.Expires = token.Expiry.Add(-min(time.Minute, time.Until(token.Expiry)/10))
	}
	return opened
}
