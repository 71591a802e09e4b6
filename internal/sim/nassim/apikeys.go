package nassim

import (
	"crypto/rand"
	"fmt"
	"slices"
	"time"
)

// apiKey is one of the user's keys.
type apiKey struct {
	id int
	// text is the ID, a dash and the secret.
	text    string
	created time.Time
	// expires is zero for never.
	expires time.Time
	deleted bool
}

func (k *apiKey) hasExpired() bool { return !k.expires.IsZero() && time.Now().After(k.expires) }

// APIKey is the key that the host starts with. It has no expiry.
func (n *NAS) APIKey() (key string) {
	n.locked(func() { key = n.apiKeys[0].text })
	return key
}

// AddAPIKey gives the user one more key. expires is zero for never.
func (n *NAS) AddAPIKey(expires time.Time) (key string) {
	n.locked(func() {
		id := len(n.apiKeys) + 1
		key = fmt.Sprintf("%d-%.64s", id, rand.Text()+rand.Text()+rand.Text())
		n.apiKeys = append(n.apiKeys, &apiKey{id: id, text: key, created: time.Now(), expires: expires.Truncate(time.Second)})
	})
	return key
}

// SetAPIKeyExpiry changes the date of one of the user's keys. As on TrueNAS, its sessions go on.
func (n *NAS) SetAPIKeyExpiry(key string, expires time.Time) {
	n.locked(func() { n.findAPIKey(key).expires = expires.Truncate(time.Second) })
}

// DeleteAPIKey ends the logins of one of the user's keys. As on TrueNAS, its sessions go on.
func (n *NAS) DeleteAPIKey(key string) { n.locked(func() { n.findAPIKey(key).deleted = true }) }

func (n *NAS) findAPIKey(text string) *apiKey {
	if i := slices.IndexFunc(n.apiKeys, func(k *apiKey) bool { return k.text == text && !k.deleted }); i >= 0 {
		return n.apiKeys[i]
	}
	return nil
}

// myKeys answers api_key.my_keys.
func (n *NAS) myKeys() any {
	rows := []row{}
	for _, k := range n.apiKeys {
		if k.deleted {
			continue
		}
		entry := row{
			"id": k.id, "name": fmt.Sprint("key ", k.id), "username": n.cfg.Username, "keyhash": "********",
			"created_at": date(k.created), "expires_at": nil, "local": true, "revoked": n.faults.keyRevoked,
		}
		if !k.expires.IsZero() && !n.faults.keyRevoked {
			entry["expires_at"] = date(k.expires)
		}
		rows = append(rows, entry)
	}
	return rows
}
