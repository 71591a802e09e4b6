package talossim

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/kubelet"
	"github.com/siderolabs/talos/pkg/machinery/labels"
)

// firstRelease is the minor version that brought each kind of document that bears on a Node.
var firstRelease = map[string]int{
	"HostnameConfig": 12, "LinkConfig": 12, "LinkAliasConfig": 12, "BondConfig": 12, "BridgeConfig": 12, "VLANConfig": 12,
	"DummyLinkConfig": 12, "WireguardConfig": 12, "DHCPv4Config": 12, "DHCPv6Config": 12, "Layer2VIPConfig": 12,
	"VRFConfig": 13, "RoutingRuleConfig": 13,
	"KubeletConfig": 14, "KubeNodeConfig": 14, "SysctlConfig": 14, "SysfsConfig": 14, "VethConfig": 14, "BGPInstanceConfig": 14,
}

// keysOf114 are the keys of the documents that Talos 1.14 brought for the kubelet and the kernel.
var keysOf114 = map[string][]string{
	"KubeletConfig":  {"image", "config", "extraArgs", "clusterDNS", "defaultRuntimeSeccompProfileEnabled"},
	"KubeNodeConfig": {"skipNodeRegistration", "registerWithFQDN", "nodeIP", "labels", "annotations", "taints"},
	"SysctlConfig":   {"params"},
	"SysfsConfig":    {"params"},
}

// CheckKeys does the loader's work for a document of 1.14's. It returns false for any other kind.
func CheckKeys(kind string, keys []string) (known bool, err error) {
	allowed, known := keysOf114[kind]
	for _, key := range keys {
		if known && !slices.Contains(allowed, key) && !slices.Contains([]string{"apiVersion", "kind", "$patch"}, key) {
			return true, fmt.Errorf("unknown keys found during decoding:\n%s", key)
		}
	}
	return known, nil
}

func (b boot) machine() object { return b.config[legacy].object("machine") }

func (b boot) validate() error {
	if err := b.load(); err != nil {
		return err
	}
	errs := []error{
		b.checkKubelet(), b.checkNode(), b.checkHostname(), b.checkVolumes(), b.checkInstall(),
		wrap("invalid machine node labels", labels.Validate(b.nodeLabels())),
		wrap("invalid machine node taints", labels.ValidateTaints(b.nodeTaints())),
	}
	return errors.Join(errs...)
}

func (b boot) checkInstall() error {
	install := b.machine().object("install")
	if install != nil && b.config["UnattendedInstallConfig"] != nil {
		return errors.New("UnattendedInstallConfig config is incompatible with v1alpha1 config (.machine.install)")
	}
	if len(install.list("extraKernelArgs")) > 0 && install["grubUseUKICmdline"] == "true" {
		return errors.New("install.extraKernelArgs and install.grubUseUKICmdline can't be used together")
	}
	return nil
}

func (b boot) checkVolumes() error {
	supported := []string{"STATE", "EPHEMERAL", "IMAGECACHE"}
	if b.release >= 14 {
		supported = append(supported, "ETCD", "CRI", "KUBELET", "LOG")
	}
	for id := range b.config {
		name, isVolume := strings.CutPrefix(id, "VolumeConfig/")
		v := volume{name, b.config[id].object("provisioning")}
		isCapped := v.bytes("maxSize") > 0 && !strings.HasPrefix(v.provisioning.text("maxSize"), "-")
		switch {
		case !isVolume:
		case !slices.Contains(supported, name):
			return fmt.Errorf("%s: only %q volumes are supported", id, supported)
		case isCapped && v.bytes("minSize") > v.bytes("maxSize"):
			return fmt.Errorf("%s: min size is greater than max size", id)
		}
	}
	return nil
}

func wrap(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}

// load refuses what the running release cannot decode.
func (b boot) load() error {
	for _, id := range slices.Sorted(maps.Keys(b.config)) {
		kind, _, _ := strings.Cut(id, "/")
		if firstRelease[kind] > b.release {
			return fmt.Errorf("%q \"v1alpha1\": not registered", kind)
		}
		if _, err := CheckKeys(kind, slices.Sorted(maps.Keys(b.config[id]))); err != nil {
			return err
		}
		size := b.config[id].text("provisioning", "maxSize")
		if strings.HasPrefix(size, "-") && b.release < 13 || strings.HasSuffix(size, "%") && b.release < 12 {
			return fmt.Errorf("error decoding VolumeConfig: cannot parse the size %q", size)
		}
	}
	for flag := range b.flags() {
		if b.flags().list(flag) != nil && b.release < 13 {
			return errors.New("cannot unmarshal !!seq into string")
		}
	}
	return nil
}

func (b boot) checkKubelet() error {
	if document := b.config["KubeletConfig"]; document != nil {
		if b.machine().object("kubelet") != nil {
			return errors.New("kubelet config is already set in v1alpha1 config (.machine.kubelet)")
		}
		if document.text("image") == "" {
			return errors.New("kubelet image cannot be empty")
		}
	}
	for _, field := range kubelet.ProtectedConfigurationFields {
		if _, set := b.settings()[field]; set {
			return fmt.Errorf("kubelet configuration field %q can't be overridden", field)
		}
	}
	return nil
}

func (b boot) checkNode() error {
	if b.config["KubeNodeConfig"] == nil {
		return nil
	}
	for _, field := range []string{"kubelet.skipNodeRegistration", "kubelet.registerWithFQDN", "kubelet.nodeIP", "nodeLabels", "nodeAnnotations", "nodeTaints"} {
		value := b.machine().get(strings.Split(field, ".")...)
		// An empty map does not survive the encoding in which the config is sent.
		pairs, isMap := value.(object)
		if dropped := isMap && len(pairs) == 0 && field != "kubelet.nodeIP"; value != nil && !dropped {
			return fmt.Errorf(".machine.%s is already set in v1alpha1 config", field)
		}
	}
	return nil
}

func (b boot) checkHostname() error {
	document := b.config["HostnameConfig"]
	switch auto := document.text("auto"); {
	case document == nil:
		return nil
	case b.machine().text("network", "hostname") != "":
		return errors.New("static hostname is already set in v1alpha1 config")
	case b.machine().text("features", "stableHostname") == "true":
		return errors.New("stable hostname is already set in v1alpha1 config")
	case auto == "" && document.text("hostname") == "":
		return errors.New("either 'auto' or 'hostname' must be set")
	case auto == "stable" && document.text("hostname") != "":
		return errors.New("'auto' and 'hostname' cannot be set at the same time")
	}
	return nil
}
