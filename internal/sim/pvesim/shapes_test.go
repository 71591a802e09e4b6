package pvesim

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The keys and JSON types below were noted from the source of pve-manager 9.2.11, qemu-server 9.2.6,
// pve-storage 9.1.7 and pve-ha-manager 5.2.0, and from the replies in Datadog's Proxmox integration.
// A key is a number unless a $ marks it as a string, or a + as a list or an object.
func TestRepliesHaveUpstreamsShapes(t *testing.T) {
	const (
		guestFigures = "$name $status vmid uptime cpu mem maxmem disk maxdisk netin netout "
		nodeFigures  = "$id $type $node $status $level uptime cpu maxcpu mem maxmem disk maxdisk "
	)
	s := serve(t, lab())
	for _, test := range []struct{ path, rowWith, keys string }{
		{"/version", "", "$version $release $repoid"},
		{"/cluster/status", "id=cluster", "$id $type $name nodes version quorate"},
		{"/cluster/status", "id=node/a", "$id $type $name $ip $level nodeid local online"},
		{"/cluster/resources", "id=/pool/infra", "$id $type $pool"},
		{"/cluster/resources", "id=qemu/100", guestFigures + "$id $type $node maxcpu template diskread diskwrite memhost"},
		{"/cluster/resources", "id=node/a", nodeFigures + "cgroup-mode"},
		{"/cluster/resources", "id=storage/a/thin", "$id $type $node $storage $plugintype $content $status shared disk maxdisk"},
		{"/cluster/ha/status/current", "id=quorum", "$id $type $node $status quorate"},
		{"/cluster/ha/status/current", "id=fencing", "$id $type $node $status $armed-state"},
		{"/cluster/mapping/pci", "id=gpu", "$id $type $digest +map"},
		{"/storage", "storage=tank", "$storage $type $content $digest $pool $mountpoint $blocksize"},
		{"/storage", "storage=thick", "$storage $type $content $digest $vgname $nodes"},
		{"/nodes", "node=a", nodeFigures + "$ssl_fingerprint"},
		{"/nodes/a/status", "", "+memory +cpuinfo +swap +ksm +rootfs +loadavg +current-kernel +boot-info $kversion $pveversion cpu wait idle uptime"},
		{"/nodes/a/storage", "storage=thin", "$storage $type $content shared enabled active total used avail used_fraction"},
		{"/nodes/a/disks/zfs/tank", "", "$name $state $errors leaf +children"},
		{"/nodes/b/qemu", "name=web", guestFigures + "cpus pid memhost"},
		{"/nodes/b/lxc", "name=dns", guestFigures + "$type cpus swap maxswap diskread diskwrite"},
		{"/nodes/b/qemu/100/config", "", "$name $memory cores onboot $scsi0 $scsihw $net0 $smbios1 $digest"},
		{"/nodes/b/lxc/101/config", "", "$hostname memory swap $arch $ostype $rootfs $digest"},
	} {
		var row object
		if key, value, isList := strings.Cut(test.rowWith, "="); isList {
			row = s.find(test.path, key, value)
		} else {
			row = call[object](s, http.MethodGet, test.path, "")
		}
		assert.ElementsMatch(t, strings.Fields(test.keys), markedKeys(row), "%s %s", test.path, test.rowWith)
	}
}

func markedKeys(row object) (keys []string) {
	for key, value := range row {
		switch value.(type) {
		case float64:
			keys = append(keys, key)
		case string:
			keys = append(keys, "$"+key)
		case object, []any:
			keys = append(keys, "+"+key)
		default:
			keys = append(keys, fmt.Sprintf("%s is %T", key, value))
		}
	}
	return keys
}

func TestZpoolIsATree(t *testing.T) {
	vdevs := []Vdev{{Kind: "raidz1", Disks: 3}, {Kind: "mirror", Disks: 2, Class: "logs"}}
	s := serve(t, Config{Storages: []Storage{{Name: "vms", Type: ZFS, Pool: "tank/vms", Vdevs: vdevs}}})
	var outline func(vdev object) string
	outline = func(vdev object) string {
		if vdev["leaf"] == 1.0 {
			return "."
		}
		text := ""
		for _, child := range vdev["children"].([]any) {
			text += outline(child.(object))
		}
		return fmt.Sprintf("%s(%s)", vdev["name"], text)
	}
	assert.Equal(t, "tank(tank(raidz1-0(...))logs(mirror-1(..)))", outline(s.object("/nodes/pve1/disks/zfs/tank")))
}
