package pvesim

const (
	smallPage = 2 * MiB
	largePage = GiB
)

// pageSize is the size of the guest's huge pages, or 0 if it has none.
func (g *guest) pageSize() int64 {
	switch {
	case g.HugePages == "":
		return 0
	case g.HugePages == "1024", g.HugePages == "any" && g.memory()%largePage == 0:
		return largePage
	default:
		return smallPage
	}
}

// resident is the RAM that the guest takes now. Huge pages and passthrough pin all of it.
func (g *guest) resident() int64 {
	switch {
	case !g.Running:
		return 0
	case g.HugePages != "" || len(g.Devices) > 0:
		return g.memory()
	default:
		return min(g.Touched, g.memory())
	}
}

// pagesAtBoot is the bytes that the node sets aside as pages of one size.
func (n *node) pagesAtBoot(size int64) int64 {
	if size == largePage {
		return int64(n.HugePages1G) * largePage
	}
	return int64(n.HugePages2M) * smallPage
}

// demand is what some guests ask of a node's RAM.
type demand struct {
	configured, resident int64           // of the guests without huge pages
	pages                map[int64]int64 // bytes by page size
}

func demandOf(guests []*guest) demand {
	d := demand{pages: map[int64]int64{}}
	for _, g := range guests {
		if size := g.pageSize(); size != 0 {
			d.pages[size] += g.memory()
			continue
		}
		d.configured += g.memory()
		d.resident += g.resident()
	}
	return d
}

// inHugePages is the RAM that ordinary guests cannot have, whether or not a guest uses those pages.
func (n *node) inHugePages(d demand) int64 {
	return max(n.pagesAtBoot(smallPage), d.pages[smallPage]) + max(n.pagesAtBoot(largePage), d.pages[largePage])
}

// memoryUse is a node's RAM as its kernel measures it. Used includes the ARC and all huge pages.
type memoryUse struct{ used, arc int64 }

func (n *node) measure(guests []*guest) memoryUse {
	d := demandOf(running(guests))
	taken := n.SystemUse + n.inHugePages(d) + d.resident
	arc := max(n.ARCMin, min(n.ARC, n.Memory-taken))
	return memoryUse{used: min(n.Memory, taken+arc), arc: arc}
}

// checkHugePages refuses a start for want of pages. Proxmox asks the kernel for those that were not set aside.
func (c *Cluster) checkHugePages(g *guest, n *node) *Error {
	size := g.pageSize()
	switch {
	case size == 0:
		return nil
	case !g.NUMA:
		return taskFailure("numa needs to be enabled to use hugepages")
	case g.memory()/int64(max(1, g.Sockets))%size != 0:
		return taskFailure("Memory size %d is not a multiple of the requested hugepages size %d", g.memory()/MiB, size/MiB)
	}
	d := demandOf(running(c.guestsOn(n.Name)))
	d.pages[size] += g.memory()
	if d.pages[size] <= n.pagesAtBoot(size) {
		return nil
	}
	if n.Fragmented || n.SystemUse+n.ARCMin+n.inHugePages(d)+d.resident > n.Memory {
		return taskFailure("start failed: hugepage allocation failed")
	}
	return nil
}

// Touch sets how much of its RAM a guest really uses. Only that much shows in its node's figures.
func (c *Cluster) Touch(id int, bytes int64) error {
	return c.UpdateGuest(id, func(g *Guest) { g.Touched = bytes })
}
