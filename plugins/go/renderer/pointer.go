package renderer

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
)

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// pointerAt is the JSON pointer of the first value whose first token reaches an offset. The path in
// encoding/json's own errors lacks the indexes of arrays and the keys of maps.
func pointerAt(document []byte, offset int64) string {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	pointer, _ := search(decoder, offset)
	return pointer
}

// search reads one value. The pointer starts from that.
func search(decoder *json.Decoder, offset int64) (pointer string, isFound bool) {
	first, err := decoder.Token()
	if err != nil || decoder.InputOffset() >= offset {
		return "", true
	}
	opening, isContainer := first.(json.Delim)
	if !isContainer {
		return "", false
	}
	for index := 0; decoder.More(); index++ {
		step := strconv.Itoa(index)
		if opening == '{' {
			key, _ := decoder.Token()
			step, _ = key.(string)
		}
		if rest, isFound := search(decoder, offset); isFound {
			return "/" + pointerEscapes.Replace(step) + rest, true
		}
	}
	_, err = decoder.Token()
	return "", err != nil
}
