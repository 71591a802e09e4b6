package config

import (
	"errors"
	"fmt"
	"path/filepath"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/internal/kubeaccess"
	"github.com/headroom-oracle/headroom/internal/kubeconfig"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

// kube never guesses: in a management cluster, the pod's own credentials are for the wrong cluster.
func (s clusterSection) kube(doc *userfile.Document) (kubernetes.Interface, credential.Ring, error) {
	var (
		config   *rest.Config
		followed credential.Ring
		err      error
	)
	switch {
	case s.InCluster && s.Kubeconfig != "":
		return nil, nil, errors.New("both kubeconfig and inCluster are set: keep one")
	case s.AccessFromOmni && (s.InCluster || s.Kubeconfig != ""):
		return nil, nil, errors.New("accessFromOmni takes the place of kubeconfig and inCluster: keep one")
	case s.InCluster:
		config, err = rest.InClusterConfig()
	case s.Kubeconfig != "":
		var file *kubeconfig.File
		if file, err = followKubeconfig(doc.Resolve(s.Kubeconfig)); err == nil {
			config, followed = file.Config(), credential.Ring{file}
		}
	default:
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w: give a working kubeconfig, or inCluster when the adapter runs in the cluster that it scales", err)
	}
	config.QPS, config.Burst = 50, 100
	client, err := kubernetes.NewForConfig(config)
	return client, followed, err
}

func followKubeconfig(path string) (*kubeconfig.File, error) {
	if err := userfile.CheckSecretPath(path); err != nil {
		return nil, err
	}
	return kubeconfig.Follow(func() (*rest.Config, error) { return clientcmd.BuildConfigFromFlags("", path) }, path)
}

// autoscalerKubeconfig returns an absolute path, so that two spellings of one file compare as equal.
func (s clusterSection) autoscalerKubeconfig(doc *userfile.Document) (string, error) {
	switch {
	case s.AutoscalerKubeconfig == "":
		return "", nil
	case !s.AccessFromOmni:
		return "", errors.New("is written only with access from Omni: add `accessFromOmni: true`, or take this key out")
	}
	path, err := filepath.Abs(doc.Resolve(s.AutoscalerKubeconfig))
	if err != nil {
		return "", err
	}
	return path, kubeaccess.CheckFile(path)
}

func (c Cluster) sharesKubeconfigWith(other Cluster) bool {
	return c.AutoscalerKubeconfig != "" && c.AutoscalerKubeconfig == other.AutoscalerKubeconfig
}
