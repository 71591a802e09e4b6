package fleet

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"regexp"
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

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
		return fmt.Errorf("%.80q cannot start the name of a VM or a label: give the name of an Omni cluster of up to %d lower-case letters, digits and inner dashes", name, maxCluster)
	}
	return nil
}

// NewName returns a set ID that was never used.
func (c *Cluster) NewName(group string) string { return c.NameFor(group, rand.Text()) }

// NameFor returns the same set ID for the same seed.
func (c *Cluster) NameFor(group, seed string) string {
	stem := c.name + "-" + notInName.ReplaceAllString(strings.ToLower(strings.TrimPrefix(group, c.name+"-")), "-")
	return strings.TrimRight(stem[:min(len(stem), maxCluster)], "-") + marker + digest(seed)[:suffixLength]
}

// digest is a hash in lower-case letters and digits.
func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:20]))
}

// ProviderID is the spec.providerID of the set's Node.
func (c *Cluster) ProviderID(set string) string { return "omni://" + c.name + "/" + set }

// SetOf is the inverse of ProviderID.
func (c *Cluster) SetOf(providerID string) (set string, ok bool) {
	return strings.CutPrefix(providerID, c.ProviderID(""))
}

// claim marks a resource as ours, and as part of a set.
func (c *Cluster) claim(r resource.Resource, group string) {
	labels := r.Metadata().Labels()
	labels.Set(omni.LabelCluster, c.name)
	labels.Set(labelOwner, c.fleet.opts.Owner)
	labels.Set(LabelGroup, group)
	labels.Set(labelHidden, "")
}

func (c *Cluster) owns(h header) bool {
	return h.labels[labelOwner] == c.fleet.opts.Owner && h.labels[omni.LabelCluster] == c.name
}

// couldHaveNamed says whether a set's ID starts with this cluster's name, and not with the longer name of another.
func (c *Cluster) couldHaveNamed(set string) bool {
	for other := range c.fleet.mirror.clusters.Map() {
		if len(other) > len(c.name) && strings.HasPrefix(set, other+"-") {
			return false
		}
	}
	return strings.HasPrefix(set, c.name+"-")
}
