package replace

import (
	"fmt"
	"strings"
)

// AnnotationReplace, on a Cluster in Omni, lists the machines that may be replaced: "outdated", "underused" or both.
const AnnotationReplace = "headroom.dev/replace"

// policy is what a cluster has opted into.
type policy struct{ outdated, underused bool }

// parsePolicy allows nothing if any word is unknown.
func parsePolicy(text string) (p policy, err error) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		switch strings.ToLower(word) {
		case "outdated":
			p.outdated = true
		case "underused":
			p.underused = true
		default:
			return policy{}, fmt.Errorf(`the cluster's annotation %s is %.80q: write "outdated", "underused" or "outdated,underused", or remove it`,
				AnnotationReplace, text)
		}
	}
	return p, nil
}

func (p policy) allows(one plan) bool {
	if one.Swap {
		return p.underused
	}
	return p.outdated
}

// ReplacesOutdated says whether the cluster has opted into the replacement of outdated machines.
func (r *Replacer) ReplacesOutdated() bool {
	p, _ := parsePolicy(r.parts.Cluster.Annotation(AnnotationReplace))
	return p.outdated
}

// ReplacesAny says whether the cluster has opted into any replacement.
func (r *Replacer) ReplacesAny() bool {
	p, _ := parsePolicy(r.parts.Cluster.Annotation(AnnotationReplace))
	return p != policy{}
}
