package talossim

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/cpuset"
)

func bytes(count int64) resource.Quantity { return *resource.NewQuantity(count, resource.BinarySI) }

// resources follows the kubelet's container manager and its MachineInfo setter.
func (b boot) resources() (capacity, allocatable corev1.ResourceList, err error) {
	filesystem, err := b.kubeletFilesystem()
	if err != nil {
		return nil, nil, err
	}
	pods, _ := strconv.Atoi(b.option("max-pods", "maxPods"))
	pods = cmp.Or(pods, 110)
	if perCore, _ := strconv.Atoi(b.option("pods-per-core", "podsPerCore")); perCore > 0 {
		pods = min(pods, perCore*b.CPUs)
	}
	capacity = corev1.ResourceList{
		"cpu":               *resource.NewQuantity(int64(b.CPUs), resource.DecimalSI),
		"pods":              *resource.NewQuantity(int64(pods), resource.DecimalSI),
		"memory":            bytes(b.memTotal()),
		"ephemeral-storage": bytes(filesystem),
	}
	if allocatable, err = b.lessReservations(capacity); err != nil {
		return nil, nil, err
	}
	for size, count := range b.hugePages() {
		page := bytes(size)
		name := corev1.ResourceName("hugepages-" + page.String())
		// The kernel allocates as many as it can.
		pool := min(count, b.memTotal()/size) * size
		capacity[name], allocatable[name] = bytes(pool), bytes(pool)
		allocatable["memory"] = bytes(max(allocatable.Memory().Value()-pool, 0))
	}
	return capacity, allocatable, nil
}

func (b boot) lessReservations(capacity corev1.ResourceList) (corev1.ResourceList, error) {
	system, kube, err := b.reserved()
	if err != nil {
		return nil, err
	}
	left := capacity.DeepCopy()
	for _, reservation := range []map[string]string{system, kube, b.evictionReserve(capacity)} {
		for name, text := range reservation {
			amount, err := resource.ParseQuantity(text)
			if err != nil {
				return nil, fmt.Errorf("failed to parse quantity %q for %q resource: %w", text, name, err)
			}
			rest, counted := left[corev1.ResourceName(name)]
			if !counted {
				continue
			}
			if rest.Sub(amount); rest.Sign() < 0 {
				return nil, fmt.Errorf("invalid Node Allocatable configuration: the reservation of %q is above its capacity", name)
			}
			left[corev1.ResourceName(name)] = rest
		}
	}
	return left, nil
}

// reserved returns systemReserved and kubeReserved. A flag replaces the whole map of the config file.
func (b boot) reserved() (system, kube map[string]string, err error) {
	system, kube = b.settings().strings("systemReserved"), b.settings().strings("kubeReserved")
	if len(system) == 0 {
		system = map[string]string{
			"cpu":               constants.KubeletSystemReservedCPU,
			"memory":            constants.KubeletSystemReservedMemoryWorker,
			"ephemeral-storage": constants.KubeletSystemReservedEphemeralStorage,
		}
		if b.ControlPlane {
			system["memory"] = constants.KubeletSystemReservedMemoryControlPlane
		}
	}
	if flag := b.mapFlag("system-reserved", "="); flag != nil {
		system = flag
	}
	if flag := b.mapFlag("kube-reserved", "="); flag != nil {
		kube = flag
	}
	cpus, err := cpuset.Parse(b.option("reserved-cpus", "reservedSystemCPUs"))
	if err != nil || cpus.IsEmpty() {
		return system, kube, err
	}
	if cpus.List()[cpus.Size()-1] >= b.CPUs {
		return nil, nil, fmt.Errorf("reserved-cpus: %s is not a subset of online-cpus", cpus)
	}
	delete(kube, "cpu")
	system["cpu"] = strconv.Itoa(cpus.Size())
	return system, kube, nil
}

// evictionReserve follows loadConfigFile and hardEvictionReservation: any threshold that is set drops the defaults.
func (b boot) evictionReserve(capacity corev1.ResourceList) map[string]string {
	thresholds := map[string]string{"memory.available": "100Mi", "nodefs.available": "10%"}
	if set := b.settings().strings("evictionHard"); b.settings().text("mergeDefaultEvictionSettings") == "true" {
		maps.Copy(thresholds, set)
	} else if len(set) > 0 {
		thresholds = set
	}
	if flag := b.mapFlag("eviction-hard", "<"); flag != nil {
		thresholds = flag
	}
	reserve := map[string]string{}
	for signal, name := range map[string]corev1.ResourceName{"memory.available": "memory", "nodefs.available": "ephemeral-storage"} {
		threshold := thresholds[signal]
		if threshold == "" || threshold == "100%" {
			continue
		}
		if number, relative := strings.CutSuffix(threshold, "%"); relative {
			percent, _ := strconv.ParseFloat(number, 32)
			whole := capacity[name]
			threshold = fmt.Sprint(int64(float64(whole.Value()) * float64(float32(percent)/100)))
		}
		reserve[string(name)] = threshold
	}
	return reserve
}
