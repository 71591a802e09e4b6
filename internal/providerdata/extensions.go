package providerdata

import (
	"fmt"
	"slices"
	"strings"
)

// allowedExtensions are the names, after "siderolabs/", that the provider takes by default as of v0.16.
const allowedExtensions = `
	amd-ucode amdgpu-firmware bind-tools binfmt-misc bnx2-bnx2x btrfs-progs chelsio-firmware cifs-utils dell-firmware drbd
	gasket-driver glibc gvisor i915-ucode intel-ucode iscsi-tools kata-containers kernel-samepage-merging lldpd mdadm
	mei-firmware mellanox-firmware nfs-utils nonfree-kmod-nvidia nut-client nvidia-container-toolkit nvidia-fabric-manager
	nvidia-open-gpu-kernel-modules qemu-guest-agent rtl8169-firmware spin tailscale thunderbolt util-linux-tools v4l-uvc-drivers
	vmtoolsd-guest-agent wasmedge xe-firmware xen-guest-agent zerotier zfs`

func checkExtensions(extensions []string) error {
	for i, name := range extensions {
		hasSpace := strings.ContainsAny(name, " \t\r\n")
		leavesItsPath := strings.HasPrefix(name, "/") || strings.Contains(name, "//") || strings.Contains(name, "..")
		if name == "" || hasSpace || leavesItsPath {
			return fmt.Errorf("providerdata has extensions[%d]: %.80q, which the provider refuses: write one name, like siderolabs/nfs-utils", i, name)
		}
	}
	return nil
}

// unlistedExtensions gives a warning and no problem, since only the provider's environment says whether it takes them.
func unlistedExtensions(extensions []string) []string {
	allowed := strings.Fields(allowedExtensions)
	var unlisted []string
	for _, extension := range extensions {
		if name, official := strings.CutPrefix(extension, "siderolabs/"); !official || !slices.Contains(allowed, name) {
			unlisted = append(unlisted, extension)
		}
	}
	if len(unlisted) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("the provider's list of allowed extensions lacks %.200q: it builds no machine of this class unless it runs with ALLOW_UNSIGNED_EXTENSIONS=true",
		strings.Join(unlisted, ", "))}
}
