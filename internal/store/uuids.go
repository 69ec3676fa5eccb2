package store

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
)

// The table documents has a UUID in one of three forms.
//
// One that a producer gave is stored as it is, and is unique. But refusing one would tell a tenant what another has, so
// a second series may take it where that harms nobody. It then has a slash and the series' id after it.
//
// A derived one is unique because its key is. It is also random, so it would write to any page of the index, and each
// document would cost more as the index outgrew the cache. So it has the number of a group before it, as in "~00002a:",
// and only the newest group is written to.

func secondUse(uuid string, seriesID int64) string {
	return uuid + "/" + strconv.FormatInt(seriesID, 10)
}

func grouped(uuid string, group int64) string { return fmt.Sprintf("~%06x:%s", group, uuid) }

func plainUUID(stored string) string {
	uuid, _, _ := strings.Cut(stored[strings.IndexByte(stored, ':')+1:], "/")
	return uuid
}

// opensGroup is true of one UUID in 131,072, so nodes agree on the size of a group without counting.
func opensGroup(uuid string) bool { return uuid < "00008" }

// couldBeDerived reports whether a UUID is of version 5.
func couldBeDerived(uuid string) bool { return len(uuid) > 14 && uuid[14] == '5' }

func (tx *Tx) derivedUUID(key string) string {
	return document.Identifier{Installation: tx.store.Installation}.DerivedUUID(tx.Series.Name, key)
}

// uuidGroups say where a UUID may be: in the groups from the oldest to the newest, and perhaps in the archive.
type uuidGroups struct {
	oldest, newest int64
	anyArchived    bool
}

func (s *session) queueUUIDGroups() {
	const ofGroups = `(uuid) FROM documents WHERE uuid > '~'), '~000000')`
	s.queue(`SELECT coalesce((SELECT min`+ofGroups+`, coalesce((SELECT max`+ofGroups+`, (SELECT max(id) FROM archived) IS NOT NULL`, func(r row) error {
		var oldest, newest string
		err := r.Scan(&oldest, &newest, &s.groups.anyArchived)
		// One damaged row must not stop every series' intake. The audit of its own series finds it.
		_, _ = fmt.Sscanf(oldest, "~%6x", &s.groups.oldest)
		_, _ = fmt.Sscanf(newest, "~%6x", &s.groups.newest)
		return err
	})
}

// inEveryGroup lists the forms that UUIDs have if they were derived. It needs queueUUIDGroups.
func (s *session) inEveryGroup(uuids ...string) (forms []string) {
	for _, uuid := range uuids {
		for group := s.groups.oldest; couldBeDerived(uuid) && group <= s.groups.newest; group++ {
			forms = append(forms, grouped(uuid, group))
		}
	}
	return forms
}

// storedUUID is the form for a new row. It needs queueUUIDGroups.
func (tx *Tx) storedUUID(d *document.Document) string {
	switch {
	case d.SharesUUID:
		return secondUse(d.UUID, tx.Series.ID)
	case d.UUID != tx.derivedUUID(d.Key):
		return d.UUID
	case opensGroup(d.UUID):
		tx.groups.newest++
	}
	return grouped(d.UUID, tx.groups.newest)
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
