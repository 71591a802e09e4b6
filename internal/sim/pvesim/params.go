package pvesim

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const largestUpload = 16 * MiB

// upload is a file that came with a call. Its content is not kept.
type upload struct {
	name string
	size int64
}

// readParams gathers the parameters in Form, whether they come in the query, as a form or as JSON.
func (r *request) readParams() error {
	if err := r.ParseForm(); err != nil {
		return err
	}
	switch kind := r.Header.Get("Content-Type"); {
	case strings.HasPrefix(kind, "application/json"):
		return r.readJSON()
	case strings.HasPrefix(kind, "multipart/form-data"):
		return r.readUpload()
	default:
		return nil
	}
}

func (r *request) readJSON() error {
	var params map[string]any
	decoder := json.NewDecoder(r.Body)
	decoder.UseNumber()
	if err := decoder.Decode(&params); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	for name, value := range params {
		if b, ok := value.(bool); ok {
			value = bit(b)
		}
		r.Form.Set(name, fmt.Sprint(value))
	}
	return nil
}

func (r *request) readUpload() error {
	if err := r.ParseMultipartForm(largestUpload); err != nil {
		return err
	}
	for _, file := range r.MultipartForm.File["filename"] {
		r.upload = &upload{name: file.Filename, size: file.Size}
	}
	return nil
}

func (r *request) params() map[string]string {
	params := map[string]string{}
	for name := range r.Form {
		params[name] = r.Form.Get(name)
	}
	return params
}

// flag reads a boolean parameter. Proxmox takes only 0 and 1 in a query.
func (r *request) flag(name string) (bool, *Error) {
	value := r.Form.Get(name)
	if r.Form.Has(name) && value != "0" && value != "1" {
		return false, badParam(name, "type check ('boolean') failed - got '%s'", value)
	}
	return value == "1", nil
}

// choice reads a parameter that is absent or has one of a few values.
func (r *request) choice(name string, values ...string) (string, *Error) {
	value := r.Form.Get(name)
	if r.Form.Has(name) && !slices.Contains(values, value) {
		return "", badParam(name, "value '%s' does not have a value in the enumeration '%s'", value, strings.Join(values, ", "))
	}
	return value, nil
}
