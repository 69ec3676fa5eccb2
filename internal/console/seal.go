package console

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
)

// A form's values can travel in an address, sealed with a key that is made from the session's token. So the page can be
// fetched again, as the Back button does, while a history or a proxy's log shows nothing, and no other site can make one.

func (v *visit) cipher() cipher.AEAD {
	key := sha256.Sum256([]byte("gapless console address\x00" + sessionToken(v.r)))
	block, _ := aes.NewCipher(key[:])              // the key has a valid length
	aead, _ := cipher.NewGCMWithRandomNonce(block) // the block is AES
	return aead
}

// redirectSealed leads to the page's own address, with the form that was posted to it.
func (v *visit) redirectSealed() error {
	sealed := v.cipher().Seal(nil, nil, []byte(v.r.PostForm.Encode()), []byte(v.r.URL.Path)) //nolint:gosec // this AEAD draws its own nonce
	return v.redirect(link(v.r.URL.EscapedPath(), "q", base64.RawURLEncoding.EncodeToString(sealed)))
}

// unseal returns nil if the address has no form, or one of another token.
func (v *visit) unseal() url.Values {
	sealed, _ := base64.RawURLEncoding.DecodeString(v.query("q")) // what is left of a damaged one does not open
	opened, err := v.cipher().Open(nil, nil, sealed, []byte(v.r.URL.Path))
	if err != nil {
		return nil
	}
	form, _ := url.ParseQuery(string(opened)) // it was encoded above
	return form
}

func postSealed(v *visit) error {
	if err := v.readForm(smallForm); err != nil {
		return err
	}
	return v.redirectSealed()
}
