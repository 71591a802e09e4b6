package talossim

import (
	"cmp"
	"slices"
	"strings"
)

// ipField returns a field of the kernel's ip=client:server:gateway:netmask:hostname:device:autoconf.
func (b boot) ipField(index int) string {
	for _, argument := range b.cmdline() {
		value, isIP := strings.CutPrefix(argument, "ip=")
		if fields := strings.Split(value, ":"); isIP && len(fields) > 4 {
			return fields[index]
		}
	}
	return ""
}

func (b boot) hostname() string {
	byKernel := b.ipField(4)
	for _, argument := range b.cmdline() {
		if name, ok := strings.CutPrefix(argument, "talos.hostname="); ok {
			byKernel = name
		}
	}
	return cmp.Or(b.option("hostname-override", ""), b.config["HostnameConfig"].text("hostname"), b.machine().text("network", "hostname"), byKernel)
}

func (b boot) addresses() []string {
	addresses := append(b.passed("node-ip"), b.ipField(0))
	for _, device := range b.machine().objects("network", "interfaces") {
		for _, link := range append(device.objects("vlans"), device) {
			addresses = slices.Concat(addresses, link.texts("addresses"), link.texts("cidr"))
		}
	}
	for _, document := range b.config {
		for _, entry := range document.objects("addresses") {
			addresses = append(addresses, entry.text("address"))
		}
	}
	slices.Sort(addresses)
	return slices.DeleteFunc(addresses, func(address string) bool { return address == "" })
}
