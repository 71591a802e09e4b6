package provider

// warnOfDataDisk logs once that a group's machines would hold Longhorn's replicas.
func (p *Provider) warnOfDataDisk(g Group) {
	if class, _ := p.cluster.Fleet().Class(g.Class); !class.HasDataDisk() {
		p.withDataDisk.Delete(g.Group)
		return
	}
	if _, warned := p.withDataDisk.Swap(g.Group, true); !warned {
		p.cluster.Log.Warn("a node group's class has a data disk, so Longhorn may put replicas on machines that come and go: "+
			"use a class without that disk, as docs/longhorn.md describes", "group", g.Group, "class", g.Class)
	}
}
