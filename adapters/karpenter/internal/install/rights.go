// Package install has what a cluster needs before Karpenter can serve it: the CRDs, and the rights.
package install

import (
	_ "embed" // for the rules
	"errors"

	"github.com/headroom-oracle/headroom/internal/kubeaccess/rights"
)

// User is who the adapter for all clusters is in each of them. Its roles and its lease have this name too.
const User = "headroom-one-adapter"

//go:generate cp ../../../../deploy/charts/headroom-karpenter/rules/karpenter.yaml chart.yaml

var (
	//go:embed chart.yaml
	chartRules []byte
	//go:embed own.yaml
	ownRules []byte
)

// Rules are the rights of User.
func Rules() (rights.Rules, error) {
	chart, chartErr := rights.ParseRules(chartRules)
	own, ownErr := rights.ParseRules(ownRules)
	return rights.Rules{Cluster: append(chart.Cluster, own.Cluster...), Namespace: own.Namespace}, errors.Join(chartErr, ownErr)
}
