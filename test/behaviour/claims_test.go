package behaviour_test

import (
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestClaimsHaveFourAnswers(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		hook := w.withWebhooks("")[0]
		w.start(client.Settings{})
		const path = "/v1/resources/chest%2F7"
		asks := func(method, path, body string, status int, parts ...string) string {
			t.Helper()
			response, answer := w.raw(method, path, body)
			Equal(t, answer, response.StatusCode, status)
			Contains(t, answer, parts...)
			return answer
		}
		asks("POST", path+"/claims", `{"claimant":"ali"}`, 404, `"code":"not_found"`)
		asks("PUT", path, `{"capacity":1}`, 201, `"open":true`, `"winners":[]`)
		won := asks("POST", path+"/claims", `{"claimant":"ali","claim_id":"1"}`, 201, `"outcome":"won"`, `"rank":1`)
		again := asks("POST", path+"/claims", `{"claimant":"ali","claim_id":"2"}`, 200)
		Equal(t, "asking again", again, strings.Replace(won, "won", "already_yours", 1))
		asks("POST", path+"/claims", `{"claimant":"ayşe"}`, 409, `"outcome":"taken"`, `"code":"taken"`)

		asks("PUT", path, `{"capacity":3}`, 200, `"claimed":1`)
		Equal(t, "rank", Must(w.Claim(w.ctx, "chest/7", client.Claim{Claimant: "ayşe"}))(t).Rank, 2)
		asks("PUT", path, `{"capacity":1}`, 422, "2 have already won")
		asks("PUT", path, `{"capacity":2}`, 200, `"open":false`)
		Equal(t, "outcome", Must(w.Claim(w.ctx, "chest/7", client.Claim{Claimant: "can"}))(t).Outcome, client.Taken)
		asks("GET", path+"?limit=1&after=1", "", 200, `"winners":[{"rank":2,"claimant":"ayşe"`, `"next":null`)

		asks("POST", path+"/claims", `{}`, 422, "claimant is required")
		asks("POST", path+"/claims", `{"claimant":"`+strings.Repeat("x", 201)+`"}`, 422, "claimant has 201 bytes")
		asks("PUT", "/v1/resources/"+strings.Repeat("x", 201), `{"capacity":1}`, 422, "name has 201 bytes")
		asks("PUT", "/v1/resources/free", `{}`, 422, "capacity")
		Must(w.PutResource(w.ctx, "/", 1))(t)
		for open, want := range map[*bool]string{new(true): "/", new(false): "chest/7", nil: "/ chest/7"} {
			var names []string
			for _, resource := range Must(w.Resources(w.ctx, open, client.Page{}))(t).Resources {
				names = append(names, resource.Name)
			}
			Equal(t, "listed", strings.Join(names, " "), want)
		}
		w.awaitDelivered("hook0")
		Equal(t, "events", stories(hook.Heard()), map[string]string{"chest/7/ali": "won", "chest/7/ayşe": "won"})
		Contains(t, hook.Heard()[0].Body+hook.Heard()[1].Body, `"data":{"resource":"chest/7","capacity":1,"rank":1,"claimant":"ali","claim_id":"1","at":"2026-06-15`)
	})
}
