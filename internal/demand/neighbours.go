package demand

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"
)

// neighbours are the rules that a pod must keep about other pods. They are judged against the
// pods that run and the pod's own kind. Rules between two kinds that both wait are left out.
type neighbours struct {
	near, apart, spread []census
}

// census counts the running pods that one rule selects, in each domain. A domain is the nodes with one value of a label.
type census struct {
	key    string
	counts map[string]int
	// selectsItself says that the rule also selects the pod that has it.
	selectsItself bool
	// maxSkew and minDomains are those of a spread constraint.
	maxSkew, minDomains int
}

func neighboursOf(pod *corev1.Pod, cluster Cluster) (n neighbours) {
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAffinity != nil {
		for _, term := range affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			n.near = append(n.near, takeCensus(pod, term, cluster))
		}
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		for _, term := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			n.apart = append(n.apart, takeCensus(pod, term, cluster))
		}
	}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
			c := takeCensus(pod, corev1.PodAffinityTerm{TopologyKey: constraint.TopologyKey, LabelSelector: constraint.LabelSelector}, cluster)
			c.maxSkew, c.minDomains = int(constraint.MaxSkew), int(ptr.Deref(constraint.MinDomains, 1))
			n.spread = append(n.spread, c)
		}
	}
	return n
}

// takeCensus has a count for each domain that has a node which the pod selects, and for each that has such pods.
func takeCensus(pod *corev1.Pod, term corev1.PodAffinityTerm, cluster Cluster) census {
	selects := selectorFor(pod, term)
	c := census{key: term.TopologyKey, counts: map[string]int{}, selectsItself: selects(pod)}
	perNode := map[string]int{}
	for _, other := range cluster.Running {
		if other.DeletionTimestamp == nil && selects(other) {
			perNode[other.Spec.NodeName]++
		}
	}
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	for _, node := range slices.Concat(cluster.Nodes, cluster.Arriving) {
		selected, _ := affinity.Match(node)
		if domain, labelled := c.domainOf(node); labelled && (selected || perNode[node.Name] > 0) {
			c.counts[domain] += perNode[node.Name]
		}
	}
	return c
}

// selectorFor takes any namespace selector to select all namespaces, since their labels are not known here.
func selectorFor(pod *corev1.Pod, term corev1.PodAffinityTerm) func(*corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
	namespaces := term.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{pod.Namespace}
	}
	return func(other *corev1.Pod) bool {
		inScope := term.NamespaceSelector != nil || slices.Contains(namespaces, other.Namespace)
		return err == nil && inScope && selector.Matches(labels.Set(other.Labels))
	}
}

func (c census) isByNode() bool { return c.key == corev1.LabelHostname }

// domainOf goes by a node's name in place of its hostname label, which a template lacks.
func (c census) domainOf(node *corev1.Node) (domain string, labelled bool) {
	if c.isByNode() {
		return node.Name, true
	}
	domain, labelled = node.Labels[c.key]
	return domain, labelled
}

// isFirst says that the pod would be the first that its own rule selects. The scheduler lets that one start anywhere.
func (c census) isFirst() bool {
	return c.selectsItself && !slices.ContainsFunc(slices.Collect(maps.Values(c.counts)), func(count int) bool { return count > 0 })
}

// mostAtOnce is 1 if the place of one pod decides which new nodes the next could use.
func (n neighbours) mostAtOnce() int {
	repelsBeyondItsNode := slices.ContainsFunc(n.apart, func(c census) bool { return c.selectsItself && !c.isByNode() })
	spreadsOverZones := slices.ContainsFunc(n.spread, func(c census) bool {
		return c.selectsItself && !c.isByNode() && max(len(c.counts), c.minDomains) > 1
	})
	if repelsBeyondItsNode || spreadsOverZones || slices.ContainsFunc(n.near, census.isFirst) {
		return 1
	}
	return mostPods
}

// mostOn is how many pods of the kind the rules allow on a node.
func (n neighbours) mostOn(node *corev1.Node) int {
	most := mostPods
	for _, c := range n.near {
		if domain, labelled := c.domainOf(node); !labelled || c.counts[domain] == 0 && !c.isFirst() {
			return 0
		}
	}
	for _, c := range n.apart {
		switch domain, labelled := c.domainOf(node); {
		case labelled && c.counts[domain] > 0:
			return 0
		case labelled && c.selectsItself:
			most = 1
		}
	}
	if slices.ContainsFunc(n.spread, func(c census) bool { return !c.keepsSkewOn(node) }) {
		return 0
	}
	return most
}

// keepsSkewOn says whether a spread constraint allows one more pod on a node.
func (c census) keepsSkewOn(node *corev1.Node) bool {
	domain, labelled := c.domainOf(node)
	least := c.counts[domain]
	if len(c.counts) < c.minDomains {
		least = 0
	}
	for _, count := range c.counts {
		least = min(least, count)
	}
	return labelled && c.counts[domain]-least < c.maxSkew
}
