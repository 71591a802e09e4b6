package snapshot

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
)

var (
	word   = regexp.MustCompile(`[\pL\pN]+`)
	quoted = regexp.MustCompile(`"[^"]*"|'[^']*'`)
)

// Anonymize replaces every name in a decoded file, and returns the function that it used.
// It goes word by word, since the ledger finds a request's VM and zvols by parts of their names.
// A field that it does not know is treated as a name.
func (f *File) Anonymize() (rename func(string) string) {
	words := map[string]string{"omni": "omni", "vms": "vms", "disk": "disk"}
	for n := range 20 {
		words[fmt.Sprint(n)] = fmt.Sprint(n)
	}
	kept := len(words)
	rename = func(name string) string {
		return word.ReplaceAllStringFunc(name, func(w string) string {
			if words[w] == "" {
				words[w] = fmt.Sprint("n", len(words)-kept+1)
			}
			return words[w]
		})
	}
	rewrite(reflect.ValueOf(f).Elem(), rename)
	return rename
}

func rewrite(v reflect.Value, change func(string) string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(change(v.String()))
	case reflect.Pointer:
		if !v.IsNil() {
			rewrite(v.Elem(), change)
		}
	case reflect.Slice:
		for i := range v.Len() {
			rewrite(v.Index(i), change)
		}
	case reflect.Map:
		rewriteMap(v, change)
	case reflect.Struct:
		for field, value := range v.Fields() {
			switch {
			case !field.IsExported(), slices.Contains([]string{"Kind", "Platform", "State", "Version", "ReclaimFor", "Handover"}, field.Name):
			case v.Type() == reflect.TypeFor[part]() && field.Name == "Limit":
				// This names a resource. The Limit of a cluster's terms names classes.
			case field.Name == "Selector":
				// The names in an expression are its quoted texts.
				value.SetString(quoted.ReplaceAllStringFunc(value.String(), change))
			case slices.Contains([]string{"Error", "Problem", "Warnings", "Note", "Stays", "Outdated", "ReplacementObstacle"}, field.Name):
				rewrite(value, leaveOut)
			default:
				rewrite(value, change)
			}
		}
	}
}

func rewriteMap(v reflect.Value, change func(string) string) {
	if v.IsNil() {
		return
	}
	rewritten := reflect.MakeMap(v.Type())
	for key, value := range v.Seq2() {
		item := reflect.New(value.Type()).Elem()
		item.Set(value)
		rewrite(item, change)
		rewritten.SetMapIndex(reflect.ValueOf(change(key.String())), item)
	}
	v.Set(rewritten)
}

func leaveOut(text string) string {
	if text == "" {
		return ""
	}
	return "(text left out)"
}
