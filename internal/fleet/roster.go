package fleet

// roster answers identity's questions about the machines of all of Omni's clusters.
type roster struct{ fleet *Fleet }

func (r roster) Current() error { return r.fleet.Current() }

func (r roster) Machine(uuid string) (cluster string, known bool) {
	if member, inCluster := r.fleet.mirror.members.Get(uuid); inCluster {
		return member.cluster, true
	}
	// A machine that is in no cluster still has a Link.
	_, linked := r.fleet.mirror.links.Get(uuid)
	return "", linked
}

func (r roster) CountNamed(nodeName, cluster string) (here, elsewhere int) {
	for _, member := range r.fleet.mirror.members.Map() {
		switch {
		case nodeName == "" || member.nodeName != nodeName:
		case member.cluster == cluster:
			here++
		default:
			elsewhere++
		}
	}
	return here, elsewhere
}
