package console

import (
	"net/url"
	"strconv"
	"time"
)

// What an action has done travels to the next page in a cookie. In the address, a link or a reload could claim it again.
const doneCookie = "gapless_done"

// announce leads to a page, which says some words once. They may have a place for a count.
func (v *visit) announce(address, words string, count ...int) error {
	done := url.Values{"at": {address}, "words": {words}}
	for _, n := range count {
		done.Set("count", strconv.Itoa(n))
	}
	v.setCookie(doneCookie, done.Encode(), time.Minute)
	return v.redirect(address)
}

// takeAnnouncement leaves one that is for another page, since a second tab may be refreshing itself.
func (v *visit) takeAnnouncement() {
	cookie, err := v.r.Cookie(doneCookie)
	if err != nil {
		return
	}
	if done, _ := url.ParseQuery(cookie.Value); done.Get("at") == v.Here() {
		count, _ := strconv.ParseInt(done.Get("count"), 10, 64)
		v.Done = v.Language.say(done.Get("words"), count)
		v.setCookie(doneCookie, "", -time.Second)
	}
}
