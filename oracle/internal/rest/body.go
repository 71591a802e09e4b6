package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	strictjson "sigs.k8s.io/json"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// maxBodyBytes has room for model.MaxCount names of the greatest length.
const maxBodyBytes = 1 << 20

// readBody decodes a JSON object, refusing unknown and repeated fields. An
// empty body is an empty object. Content-Type is ignored, because curl -d
// claims to send a form.
func readBody[T any](w http.ResponseWriter, r *http.Request) (body T, err error) {
	text, err := readText(w, r)
	if err != nil || len(text) == 0 {
		return body, err
	}
	if text[0] != '{' {
		return body, invalid("the body is not a JSON object: send one with the fields %s", fieldsOf[T]())
	}
	violations, err := strictjson.UnmarshalStrict(text, &body)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return body, invalid("%s cannot be a JSON %.40s: give %s", mismatch.Field, mismatch.Value, expectedJSON(mismatch))
	}
	if err != nil {
		return body, invalid("the body is not one JSON object (%.120s): check its quoting", err)
	}
	if len(violations) > 0 {
		return body, invalid("the body has a problem (%.120s): the fields are %s, each at most once", violations[0], fieldsOf[T]())
	}
	return body, nil
}

// readText returns the body as UTF-8, without a byte order mark or outer space.
func readText(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	sent, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, model.Refuse(codeTooLarge, "the body is larger than %s: send less", model.Bytes(maxBodyBytes))
	}
	if err != nil {
		return nil, invalid("the body did not arrive whole (%s): send it again", err)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), sent)
	if err != nil || !utf8.Valid(text) || bytes.ContainsRune(text, 0) {
		return nil, invalid("the body is not UTF-8 text: send it uncompressed, as UTF-8")
	}
	return bytes.TrimSpace(text), nil
}

// expectedJSON completes the advice "give ..." for a field of the wrong type.
func expectedJSON(mismatch *json.UnmarshalTypeError) string {
	switch {
	case mismatch.Field == "ttl":
		return ttlExample
	case mismatch.Field == "names":
		return "a list of strings"
	case mismatch.Type.Kind() == reflect.Int, mismatch.Type.Kind() == reflect.Int64:
		return "a whole number"
	case mismatch.Type.Kind() == reflect.Map:
		return `counts by name, such as {"etl": 3}`
	case mismatch.Type.Kind() == reflect.Slice:
		return "a list of objects"
	case mismatch.Type.Kind() == reflect.Struct:
		return "an object"
	default:
		return "a string"
	}
}

func fieldsOf[T any]() string {
	var names []string
	for field := range reflect.TypeFor[T]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}
