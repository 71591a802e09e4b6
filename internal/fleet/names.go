package fleet

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"regexp"
	"strings"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// What Headroom writes on Omni's resources. LabelGroup is also put on nodes.
const (
	labelOwner       = omniconn.LabelOwner
	labelCluster     = "headroom.dev/cluster"
	LabelGroup       = "headroom.dev/group"
	annotationJoined = "headroom.dev/joined"
	// labelHidden keeps `omnictl cluster template sync` from deleting a resource.
	labelHidden = omni.LabelManagedByMachineSetNodeController
)

// LabelClassOf names the cluster that a class was generated for.
const LabelClassOf = labelCluster

const (
	// maxSetID lets the ID of the set's request fit a Kubernetes label.
	maxSetID = 56
	// A set ID ends in marker and a suffix, by which its Link is known after the set has gone.
	marker       = "-hr"
	suffixLength = 8
	maxCluster   = maxSetID - len(marker) - suffixLength
)

var (
	dnsLike   = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
	// ourSet matches the ID of a set of ours.
	ourSet = regexp.MustCompile(fmt.Sprintf(`^.+%s[a-z2-7]{%d}$`, marker, suffixLength))
	// ourRequest captures the set in the ID of a request that Omni made for one of ours.
	ourRequest = regexp.MustCompile(fmt.Sprintf(`^(.+%s[a-z2-7]{%d})-[a-z0-9]{6}$`, marker, suffixLength))
)

// CheckClusterName refuses a name that cannot start a set ID.
func CheckClusterName(name string) error {
	if !dnsLike.MatchString(name) || len(name) > maxCluster {
		return fmt.Errorf("%.80q cannot start the name of a VM or a label: "+
			"give the name of an Omni cluster of up to %d lower-case letters, digits and inner dashes", name, maxCluster)
	}
	return nil
}

// Names makes and reads the names of one cluster's machines.
type Names struct{ cluster string }

// New returns a set ID that was never used.
func (n Names) New(group string) string { return n.FromSeed(group, rand.Text()) }

// FromSeed returns the same set ID for the same seed.
func (n Names) FromSeed(group, seed string) string {
	prefix := n.cluster + "-"
	stem := prefix + dashed(strings.TrimPrefix(group, prefix))
	stem = strings.TrimRight(stem[:min(len(stem), maxCluster)], "-")
	return stem + marker + digest(seed)[:suffixLength]
}

// ProviderID is the spec.providerID of the set's Node.
func (n Names) ProviderID(set string) string { return "omni://" + n.cluster + "/" + set }

// SetOf is the inverse of ProviderID.
func (n Names) SetOf(providerID string) (set string, ok bool) {
	return strings.CutPrefix(providerID, n.ProviderID(""))
}

// LabelValue turns a name of Omni's into a valid label value. Different names stay different.
func LabelValue(name string) string {
	if len(validation.IsValidLabelValue(name)) == 0 {
		return name
	}
	suffix := "-" + digest(name)[:8]
	stem := dashed(name)
	stem = stem[:min(len(stem), validation.LabelValueMaxLength-len(suffix))]
	return strings.TrimLeft(stem+suffix, "-")
}

// dashed puts text in lower case, with a dash for each run of characters that no name may have.
func dashed(text string) string { return notInName.ReplaceAllString(strings.ToLower(text), "-") }

// digest is a hash in lower-case letters and digits.
func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:20]))
}
