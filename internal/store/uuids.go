package store

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gapless/gapless/internal/series"
)

// A UUID is unique in the table documents. But refusing one would tell a tenant what another has, so a second series may
// take it where that harms nobody. It is then stored with a slash and the series' id after it.

func secondUse(uuid string, seriesID int64) string {
	return uuid + "/" + strconv.FormatInt(seriesID, 10)
}

func plainUUID(stored string) string {
	uuid, _, _ := strings.Cut(stored, "/")
	return uuid
}

// UUIDUsers holds, by UUID, the series that have a document with it.
type UUIDUsers map[string][]uuidUser

type uuidUser struct{ series, target string }

// Taken reports whether a new document of a series must be refused a UUID: it is in a series that is visible, or that has
// the same target, which knows documents by their UUIDs.
func (u UUIDUsers) Taken(uuid string, rules *series.Rules, visible series.Set) bool {
	return slices.ContainsFunc(u[uuid], func(user uuidUser) bool {
		return user.series == rules.Name || visible.Has(user.series) || user.target == rules.Target && !rules.Local()
	})
}

// Add notes a new document, and reports whether another has its UUID.
func (u UUIDUsers) Add(uuid string, rules *series.Rules) (shared bool) {
	u[uuid] = append(u[uuid], uuidUser{rules.Name, rules.Target})
	return len(u[uuid]) > 1
}

func (s *session) queueUUIDUsers(users UUIDUsers, condition string, args ...any) {
	s.queue(`SELECT uuid, (SELECT name FROM series WHERE id = series_id), (SELECT target FROM series WHERE id = series_id) FROM documents WHERE `+condition, func(r row) error {
		var stored string
		var user uuidUser
		err := r.Scan(&stored, &user.series, &user.target)
		users[plainUUID(stored)] = append(users[plainUUID(stored)], user)
		return err
	}, args...)
}

// queueSecondUsers completes the users of a UUID. The character after the slash is 0.
func (s *session) queueSecondUsers(users UUIDUsers, uuid string) {
	s.queueUUIDUsers(users, `uuid > $1 AND uuid < $2`, uuid+"/", uuid+"0")
}
