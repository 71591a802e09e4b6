package pvesim

import (
	"cmp"
	"fmt"
	"slices"
)

// Refusal is a change to a guest that Proxmox turned down.
type Refusal struct {
	Action  string // "create", "start", "stop", "delete" or "migrate"
	Subject string // the guest's name
	Err     *Error
}

// Refusals lists every refusal so far, oldest first.
func (c *Cluster) Refusals() (refusals []Refusal) {
	c.locked(func() { refusals = slices.Clone(c.refusals) })
	return refusals
}

func (c *Cluster) noteRefusal(action, subject string, err *Error) *Error {
	if err != nil {
		c.refusals = append(c.refusals, Refusal{Action: action, Subject: subject, Err: err})
	}
	return err
}

// Overbooked says what would not fit if every running guest used all its RAM and every disk were full.
// A node's RAM also has to hold SystemUse, ARCMin and the huge pages that are set aside.
func (c *Cluster) Overbooked() []string {
	return c.judge(func(g *guest) bool { return g.Running })
}

// OverbookedWithOnBoot is Overbooked with the stopped guests that their node's next boot would start.
func (c *Cluster) OverbookedWithOnBoot() []string {
	return c.judge(func(g *guest) bool { return g.Running || g.OnBoot && !g.Template })
}

func (c *Cluster) judge(counts func(*guest) bool) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	byNode := map[string][]*guest{}
	for _, g := range c.guestsByID() {
		if counts(g) {
			byNode[g.Node] = append(byNode[g.Node], g)
		}
	}
	var findings []string
	for _, n := range c.nodes {
		findings = append(findings, judgeMemory(n, byNode[n.Name])...)
		findings = append(findings, c.judgeDevices(byNode[n.Name])...)
	}
	return append(findings, c.judgeStorages()...)
}

func judgeMemory(n *node, guests []*guest) (findings []string) {
	d := demandOf(guests)
	if need := n.SystemUse + n.ARCMin + n.inHugePages(d) + d.configured; need > n.Memory {
		findings = append(findings, fmt.Sprintf("node %s: memory: %d MiB are promised of %d", n.Name, divideUp(need, MiB), n.Memory/MiB))
	}
	for _, size := range []int64{smallPage, largePage} {
		if n.Fragmented && d.pages[size] > n.pagesAtBoot(size) {
			findings = append(findings, fmt.Sprintf("node %s: huge pages of %d MiB: %d are promised of %d",
				n.Name, size/MiB, d.pages[size]/size, n.pagesAtBoot(size)/size))
		}
	}
	return findings
}

// judgeDevices leaves guests the devices that they hold, and then serves the others, raw addresses first.
func (c *Cluster) judgeDevices(guests []*guest) (findings []string) {
	var taken []claim
	var waiting []*guest
	for _, g := range guests {
		if len(g.claims) == len(g.Devices) {
			taken = append(taken, g.claims...)
		} else if len(g.Devices) > 0 {
			waiting = append(waiting, g)
		}
	}
	slices.SortStableFunc(waiting, func(a, b *guest) int { return cmp.Compare(a.Devices[0].Mapping, b.Devices[0].Mapping) })
	for _, g := range waiting {
		claims, err := c.claimDevices(g, taken)
		if err != nil {
			findings = append(findings, fmt.Sprintf("node %s: devices: guest %d: %s", g.Node, g.ID, err.Message))
		}
		taken = append(taken, claims...)
	}
	return findings
}

func (c *Cluster) judgeStorages() (findings []string) {
	all := c.loads()
	judged := map[place]bool{}
	for _, s := range c.storages {
		for _, n := range c.nodes {
			at := c.owner(s).placeOn(n.Name)
			if judged[at] || all[s.placeOn(n.Name)].full == 0 {
				continue
			}
			judged[at] = true
			if size, sum := c.backing(s, n.Name, all); sum.full > size {
				findings = append(findings, fmt.Sprintf("storage %s on %s: %d MiB are promised of %d",
					s.Name, cmp.Or(at.node, "all nodes"), divideUp(sum.full, MiB), size/MiB))
			}
		}
	}
	return findings
}
