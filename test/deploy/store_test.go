package deploy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/test/harness"
)

func (r release) addNode(name, labels, taints string) {
	r.kube.Apply(fmt.Sprintf("---\n{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, %s}}, spec: {taints: [%s]}}",
		name, labels, taints))
}

func (r release) addControlPlane(name string) {
	const role = "node-role.kubernetes.io/control-plane"
	r.addNode(name, role+": ''", "{key: "+role+", effect: NoSchedule}")
}

// enforceBaseline gives the namespace the level that Talos does.
func (r release) enforceBaseline() {
	r.kube.Apply("---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + namespace + ", labels: {pod-security.kubernetes.io/enforce: baseline}}}")
}

// awaitStore returns the volume that the release's claim is bound to.
func (r release) awaitStore() (volume corev1.PersistentVolume) {
	harness.Eventually(r.t, func(c *assert.CollectT) {
		var claim corev1.PersistentVolumeClaim
		require.NoError(c, r.get(r.name, &claim))
		require.Equal(c, corev1.ClaimBound, claim.Status.Phase)
		require.NoError(c, r.get(claim.Spec.VolumeName, &volume))
	})
	return volume
}

func nodesOf(volume corev1.PersistentVolume) []string {
	return volume.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Values
}

const defaultClass = "---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disks, " +
	"metadata: {name: usual, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}"

func TestWithoutAStorageClassTheStoreGoesOnANodeAndStaysThere(t *testing.T) {
	t.Parallel()
	r := newRelease(t, "headroom")
	r.kube.BindVolumes()
	// With no node to choose, this leaves a Pending claim, as the first release did.
	r.install(leastOracleValues)
	r.addNode("a-worker", "", "")
	r.addControlPlane("c")
	_, err := r.helm(leastOracleValues, "upgrade")
	require.ErrorContains(t, err, "this namespace enforces restricted")

	r.enforceBaseline()
	for values, node := range map[string]string{
		"tolerations: []": "a-worker", "nodeSelector: {kubernetes.io/hostname: a-worker}": "a-worker", "sqlite: {node: mine}": "mine",
	} {
		notes, err := r.helm(leastOracleValues+values, "upgrade", "--dry-run=server")
		require.NoError(t, err)
		assert.Contains(t, notes, "on node "+node+",")
	}
	r.install(leastOracleValues)
	store := r.awaitStore()
	assert.Equal(t, []string{"c"}, nodesOf(store))
	rights := r.pod().Containers[0].SecurityContext
	assert.Zero(t, *rights.RunAsUser)
	assert.False(t, *rights.RunAsNonRoot)
	assert.Equal(t, []corev1.Capability{"ALL"}, rights.Capabilities.Drop)

	r.addControlPlane("b")
	r.kube.Apply(defaultClass)
	r.install(leastOracleValues)
	assert.Equal(t, store.Spec, r.awaitStore().Spec)
	assert.Equal(t, rights, r.pod().Containers[0].SecurityContext)
	for _, elsewhere := range []string{"sqlite: {node: b}", "sqlite: {storageClass: usual}"} {
		_, err = r.helm(leastOracleValues+elsewhere, "upgrade")
		assert.ErrorContains(t, err, "the store is on node c")
	}
}

func TestAStoreThatHasAVolumeKeepsIt(t *testing.T) {
	t.Parallel()
	r := newRelease(t, "headroom")
	r.kube.BindVolumes()
	r.addControlPlane("c")
	r.kube.Apply(defaultClass)
	manifests, err := r.helm(leastOracleValues, "install", "--dry-run=server")
	require.NoError(t, err)
	assert.NotContains(t, manifests, "hostPath")
	// The class stays, as no default.
	r.kube.Apply(strings.Replace(defaultClass, "'true'", "'false'", 1))

	r.kube.Apply("---\n{apiVersion: v1, kind: PersistentVolume, metadata: {name: mine}, " +
		"spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, nfs: {server: nas.example, path: /store}}}")
	for range 2 {
		r.install(leastOracleValues)
		assert.Equal(t, "mine", r.awaitStore().Name)
		assert.Len(t, r.kube.List(t, "v1", "PersistentVolume"), 1)
		assert.Nil(t, r.pod().Containers[0].SecurityContext.RunAsUser)
	}
	_, err = r.helm(leastOracleValues+"sqlite: {node: c}", "upgrade")
	assert.ErrorContains(t, err, "unset sqlite.node")
}
