package renderer

import (
	"encoding/json"
	"errors"
	"fmt"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/wire"
)

// Error is why a renderer gives no output. In a cluster only the code and the path are shown, since
// the message may quote a key.
type Error struct {
	Code contract.ErrorCode
	// Path is a JSON pointer into the input.
	Path    string
	Message string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s at %q: %s", e.Code, e.Path, e.Message)
}

// Invalid says that the value at a JSON pointer into the input is wrong or missing.
func Invalid(path, message string) error {
	return &Error{Code: contract.ErrorCodeInvalidInput, Path: path, Message: message}
}

// Unsupported says that the output's format cannot express the value at a JSON pointer.
func Unsupported(path, message string) error {
	return &Error{Code: contract.ErrorCodeUnsupported, Path: path, Message: message}
}

// invalidInput is for an input that does not fit the renderer's type.
func invalidInput(document []byte, err error) error {
	var mismatch *json.UnmarshalTypeError
	if errors.As(err, &mismatch) {
		return Invalid(pointerAt(document, mismatch.Offset), "expected a value of the type "+mismatch.Type.String())
	}
	return Invalid("", err.Error())
}

// forHost is an error whose text is a `render-error`.
func forHost(err error) error {
	if err == nil {
		return nil
	}
	cause := &Error{Code: contract.ErrorCodeInternal, Message: err.Error()}
	errors.As(err, &cause)
	encoded := wire.Encode(contract.RenderError{Code: cause.Code, Path: cause.Path, Message: cause.Message})
	return errors.New(string(encoded))
}
