package omniconn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/siderolabs/omni/client/pkg/client/management"
	"k8s.io/client-go/tools/clientcmd"
)

// KubeRequest asks for access to a cluster's Kubernetes.
type KubeRequest struct {
	Cluster string
	User    string
	// Groups must not be empty: Omni would issue the token, and its proxy would refuse it.
	Groups   []string
	Lifetime time.Duration
}

// Kubeconfig is a way into one cluster through Omni's Kubernetes proxy. Printing it shows only the server.
type Kubeconfig struct {
	Server string
	// Token is a secret. It ends with its lifetime, or with the cluster.
	Token string
	// InsecureSkipVerify follows the setting for Omni itself. Omni names no CA for its proxy.
	InsecureSkipVerify bool
}

func (k Kubeconfig) String() string { return k.Server }

// Kubeconfig needs the Operator role. Its error is explained.
func (c *Conn) Kubeconfig(ctx context.Context, request KubeRequest) (Kubeconfig, error) {
	if c.management == nil {
		return Kubeconfig{}, errors.New("this connection has no Omni behind it, so it gives no kubeconfig")
	}
	text, err := c.management.WithCluster(request.Cluster).
		Kubeconfig(ctx, management.WithServiceAccount(request.Lifetime, request.User, request.Groups...))
	if err != nil {
		return Kubeconfig{}, fmt.Errorf("get a kubeconfig for cluster %q: %w", request.Cluster, c.Explain(err))
	}
	kubeconfig, ok := parseKubeconfig(text)
	if !ok {
		return Kubeconfig{}, fmt.Errorf("the kubeconfig that Omni gave for cluster %q has no server or no token: "+
			"compare with `omnictl kubeconfig --service-account`", request.Cluster)
	}
	kubeconfig.InsecureSkipVerify = c.insecure
	return kubeconfig, nil
}

// parseKubeconfig takes the server and the token alone, so a reply can name no file to read and no program to run.
// It drops the parser's errors, which can quote the token.
func parseKubeconfig(text []byte) (Kubeconfig, bool) {
	file, err := clientcmd.Load(text)
	if err != nil || file.Contexts[file.CurrentContext] == nil {
		return Kubeconfig{}, false
	}
	current := file.Contexts[file.CurrentContext]
	cluster, user := file.Clusters[current.Cluster], file.AuthInfos[current.AuthInfo]
	if cluster == nil || user == nil {
		return Kubeconfig{}, false
	}
	return Kubeconfig{Server: cluster.Server, Token: user.Token}, cluster.Server != "" && user.Token != ""
}
