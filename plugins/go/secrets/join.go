package secrets

import (
	"errors"
	"unicode/utf8"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/wire"
)

// Encoding is how a part is written into a joined value.
type Encoding = contract.Encoding

// The encodings.
const (
	Base64    = contract.EncodingBase64
	Base64URL = contract.EncodingBase64URL
	Hex       = contract.EncodingHex
	// JSON is for the inside of a JSON string.
	JSON = contract.EncodingJSON
	// URL is for any part of a URL or of a form.
	URL = contract.EncodingURL
)

// Part is a piece of a joined value. Make one with Text or Value.
type Part struct {
	part contract.Part
}

// Text is a part that the plugin has.
func Text(text string) Part {
	return Part{contract.Part{Text: &text}}
}

// Value is a part that the host has.
func Value(handle Handle) Part {
	number := uint32(handle)
	return Part{contract.Part{Handle: &number}}
}

// Encoded is the part in an encoding.
func (p Part) Encoded(encoding Encoding) Part {
	p.part.Encoding = encoding
	return p
}

// Trimmed is the part without the white space around it.
func (p Part) Trimmed() Part {
	p.part.Trim = true
	return p
}

// Join makes text of other text and values. If any is hidden, the result can be passed on but not
// parsed.
func Join(parts ...Part) (Handle, error) {
	request := contract.JoinRequest{Parts: make([]contract.Part, len(parts))}
	for place, each := range parts {
		// JSON would replace such bytes.
		if each.part.Text != nil && !utf8.ValidString(*each.part.Text) {
			return 0, errors.New("a part's text is not UTF-8: use FromBytes and an encoding")
		}
		request.Parts[place] = each.part
	}
	return asHandle(host.Join(wire.Encode(request)))
}
