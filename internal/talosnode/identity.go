package talosnode

import (
	"net/netip"
	"slices"
	"strings"
)

// identity is something in a config that belongs to one machine, so that no second machine may get it.
type identity struct {
	// what names it in a message, after "gives a machine".
	what string
	// The identity is present if fixed is true of a value in one of these places.
	places []place
	fixed  func(text string) bool
	// alsoRemove is all that a copied patch loses if the identity is present. If nil, it loses only the fixed values.
	alsoRemove *removal
	// harmlessForAll is true if a patch for the whole cluster may hold it.
	harmlessForAll bool
}

// place is a path in the documents of a kind. An empty path is the whole document.
type place struct{ kind, path string }

type removal struct {
	places []place
	// outcome tells the user what was removed, after "so".
	outcome string
}

// linkKinds are the documents that set up links, from Talos 1.12 on.
var linkKinds = []string{
	"LinkConfig", "LinkAliasConfig", "BondConfig", "BridgeConfig", "VLANConfig", "DummyLinkConfig", "VRFConfig", "VethConfig",
	"WireguardConfig", "DHCPv4Config", "DHCPv6Config", "Layer2VIPConfig", "HCloudVIPConfig", "BGPInstanceConfig",
}

// allLinks go together. Talos runs no DHCP on a link that is partly set up, and none at all once there is one link document.
var allLinks = &removal{
	places:  append(inLinkDocuments(""), place{kindLegacy, "machine.network.interfaces"}),
	outcome: "new machines get none of that set's link settings, and use DHCP",
}

var identities = []identity{
	{what: "a fixed hostname", places: []place{{kindLegacy, "machine.network.hostname"}}, fixed: isSet},
	{
		what: "a fixed hostname", places: []place{{kindHostname, "hostname"}}, fixed: isSet,
		alsoRemove: &removal{[]place{{kindHostname, ""}}, "that set's HostnameConfig is left out"},
	},
	{what: "a fixed name by hostname-override", places: inKubeletArgs("hostname-override"), fixed: isSet},
	{what: "a fixed address by node-ip", places: inKubeletArgs("node-ip"), fixed: hasOwnAddress},
	{
		what: "a fixed address for its kubelet", fixed: hasOwnAddress,
		places: slices.Concat(
			inKubeletArgs("address"), inKubeletArgs("healthz-bind-address"),
			inKubeletConfig("address"), inKubeletConfig("healthzBindAddress"),
		),
	},
	{
		what: "a fixed address or hostname by a kernel argument", fixed: fixesIdentity,
		places: []place{{kindLegacy, "machine.install.extraKernelArgs"}},
	},
	{
		what: "a fixed address", fixed: hasOwnAddress, alsoRemove: allLinks,
		places: slices.Concat(
			inInterfaces("addresses", "cidr", "routes.source", "vlans.addresses", "vlans.cidr", "vlans.routes.source"),
			inLinkDocuments("addresses.address", "peer.addresses.address", "routes.source", "routerID", "routeSource"),
		),
	},
	{
		what: "a fixed MAC address, DHCP identifier or WireGuard key", fixed: isSet, alsoRemove: allLinks,
		places: slices.Concat(
			inInterfaces("wireguard.privateKey", "dhcpOptions.duidv6", "vlans.dhcpOptions.duidv6"),
			inLinkDocuments("hardwareAddr", "duidRaw", "privateKey"),
		),
	},
	{
		what: "links that are chosen by its MAC address", fixed: comparesMAC, alsoRemove: allLinks, harmlessForAll: true,
		places: []place{{"LinkAliasConfig", "selector.match"}},
	},
	{
		what: "a single address in validSubnets", fixed: isSingleAddress, harmlessForAll: true,
		places: []place{{kindLegacy, "machine.kubelet.nodeIP.validSubnets"}, {kindNode, "nodeIP.validSubnets"}},
	},
	{
		what: "a fixed KubeSpan endpoint", fixed: isSet, harmlessForAll: true,
		places: []place{{"KubeSpanEndpointsConfig", "extraAnnouncedEndpoints"}},
	},
}

func inKubeletArgs(flag string) []place {
	return []place{{kindLegacy, "machine.kubelet.extraArgs." + flag}, {kindKubelet, "extraArgs." + flag}}
}

func inKubeletConfig(key string) []place {
	return []place{{kindLegacy, "machine.kubelet.extraConfig." + key}, {kindKubelet, "config." + key}}
}

func inInterfaces(paths ...string) (places []place) {
	for _, path := range paths {
		places = append(places, place{kindLegacy, "machine.network.interfaces." + path})
	}
	return places
}

func inLinkDocuments(paths ...string) (places []place) {
	for _, kind := range linkKinds {
		for _, path := range paths {
			places = append(places, place{kind, path})
		}
	}
	return places
}

func isSet(text string) bool { return text != "" }

// hasOwnAddress is false for addresses that every machine may have, such as 0.0.0.0, 127.0.0.1 and 169.254.20.10.
func hasOwnAddress(text string) bool {
	return slices.ContainsFunc(splitList(text), func(item string) bool {
		host, _, _ := strings.Cut(strings.TrimSpace(item), "/")
		address, err := netip.ParseAddr(host)
		return err != nil || address.IsGlobalUnicast()
	})
}

func isSingleAddress(text string) bool {
	if subnet, err := netip.ParsePrefix(text); err == nil {
		return subnet.IsSingleIP()
	}
	_, err := netip.ParseAddr(text)
	return err == nil
}

func comparesMAC(selector string) bool {
	return strings.Contains(selector, "_addr") && strings.Contains(selector, "==")
}

// fixesIdentity says whether kernel arguments name one machine.
func fixesIdentity(arguments string) bool {
	return slices.ContainsFunc(strings.Fields(arguments), func(argument string) bool {
		name, value, _ := strings.Cut(argument, "=")
		if name != "ip" {
			return name == "talos.hostname" && value != ""
		}
		// The long form is client:server:gateway:netmask:hostname:device:autoconf, with an IPv6 address in brackets.
		fields := splitOutsideBrackets(value)
		_, err := netip.ParseAddr(strings.Trim(fields[0], "[]"))
		return err == nil || len(fields) > 4 && fields[4] != ""
	})
}

func splitOutsideBrackets(text string) []string {
	fields, inBrackets := []string{""}, false
	for _, r := range text {
		inBrackets = r == '[' || inBrackets && r != ']'
		if r == ':' && !inBrackets {
			fields = append(fields, "")
		} else {
			fields[len(fields)-1] += string(r)
		}
	}
	return fields
}
