package talosnode

import "strings"

// The kubelet's flags that Headroom may have to write.
const (
	flagLabels     = "node-labels"
	flagTaints     = "register-with-taints"
	flagProviderID = "provider-id"
)

// flagUses returns a value for each time that the kubelet gets the flag. Talos repeats a flag whose value is a list.
func (c config) flagUses(flag string) []*tree {
	args := c.kubeletArgs()
	value := args.field(flag)
	isEmpty := value.text() == "" && (value == nil || value.items == nil)
	switch {
	case !args.has(flag), isEmpty && c.runs >= talos113:
		return nil
	case isEmpty:
		return []*tree{{origin: args.origin}}
	}
	return value.each()
}

// kubeletSetting returns a setting that has one value. The last use of its flag wins over the config file.
func (c config) kubeletSetting(flag, key string) *tree {
	if uses := c.flagUses(flag); len(uses) > 0 {
		return uses[len(uses)-1]
	}
	return c.kubeletConfig().field(key)
}

// flagPairs collects the pairs of every use of a flag such as a=1,b=2. It is nil if the kubelet does not get the flag.
func (c config) flagPairs(flag, separator string) map[string]string {
	uses := c.flagUses(flag)
	if len(uses) == 0 {
		return nil
	}
	pairs := map[string]string{}
	for _, use := range uses {
		for _, pair := range splitList(use.text()) {
			key, value, _ := strings.Cut(pair, separator)
			pairs[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return pairs
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}
