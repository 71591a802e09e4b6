package omniconn

import (
	"fmt"
	"strings"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/internal/userfile"
)

// AnnotationAutoscale is what a user puts on a Cluster to have it served by the adapter for all clusters.
const AnnotationAutoscale = "headroom.dev/autoscale"

// Autoscales says whether a cluster has opted in. With an error it has not, though its owner may think so.
func Autoscales(cluster *omni.Cluster) (bool, error) {
	md := cluster.Metadata()
	if value, annotated := md.Annotations().Get(AnnotationAutoscale); annotated {
		// A value that was copied from the manual may have kept its quotes.
		wanted, err := userfile.ParseBool(strings.Trim(value, " \t\r\n\"'"))
		if err != nil {
			return false, fmt.Errorf(`the annotation %s has the value %.40q: write "true" or "false"`, AnnotationAutoscale, value)
		}
		return wanted, nil
	}
	if _, labelled := md.Labels().Get(AnnotationAutoscale); labelled {
		return false, fmt.Errorf("%s is a label of the cluster: make it an annotation", AnnotationAutoscale)
	}
	return false, nil
}
