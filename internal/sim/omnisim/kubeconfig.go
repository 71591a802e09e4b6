package omnisim

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/go-api-signature/pkg/message"
	"github.com/siderolabs/omni/client/api/omni/management"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const longestKubeToken = 10 * 365 * 24 * time.Hour

// KubeToken is a token for Kubernetes, with what Omni signs into it. Here its text is random, and no JWT.
type KubeToken struct {
	Text        string
	Cluster     string
	ClusterUUID string
	User        string
	Groups      []string
	Expires     time.Time

	revoked bool
}

// KubeTokens lists the tokens that were issued, oldest first.
func (o *Omni) KubeTokens() []KubeToken {
	o.proxy.mu.Lock()
	defer o.proxy.mu.Unlock()
	return slices.Clone(o.proxy.tokens)
}

// RevokeKubeTokens voids every token issued so far, as the loss of Omni's signing keys does.
func (o *Omni) RevokeKubeTokens() {
	o.proxy.mu.Lock()
	defer o.proxy.mu.Unlock()
	for i := range o.proxy.tokens {
		o.proxy.tokens[i].revoked = true
	}
}

// managementAPI serves service accounts' kubeconfigs, and nothing else.
type managementAPI struct {
	management.UnimplementedManagementServiceServer
	omni *Omni
}

func (m managementAPI) Kubeconfig(ctx context.Context, request *management.KubeconfigRequest) (*management.KubeconfigResponse, error) {
	header := func(key string) string { return strings.Join(metadata.ValueFromIncomingContext(ctx, key), "") }
	cluster := cmp.Or(header(message.ClusterHeaderKey), header(message.ContextHeaderKey))
	if err := checkKubeconfigRequest(roleOf(ctx), cluster, request); err != nil {
		return nil, err
	}
	uuid, err := m.omni.clusterUUID(ctx, cluster)
	if err != nil {
		return nil, fmt.Errorf("failed to get cluster UUID: %w", err)
	}
	token := KubeToken{
		Text: rand.Text(), Cluster: cluster, ClusterUUID: uuid,
		User: request.GetServiceAccountUser(), Groups: request.GetServiceAccountGroups(),
		// A JWT counts in whole seconds.
		Expires: time.Now().Add(request.GetServiceAccountTtl().AsDuration()).Truncate(time.Second),
	}
	proxy := &m.omni.proxy
	proxy.mu.Lock()
	proxy.tokens = append(proxy.tokens, token)
	proxy.mu.Unlock()

	// Omni names no CA for its proxy.
	name := "default-" + cluster + "-" + token.User
	text, err := clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: proxy.url}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: "default"}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token.Text}},
	})
	return &management.KubeconfigResponse{Kubeconfig: text}, err
}

func checkKubeconfigRequest(role Role, cluster string, request *management.KubeconfigRequest) error {
	lifetime := request.GetServiceAccountTtl().AsDuration()
	switch {
	case !request.GetServiceAccount() || request.GetBreakGlass():
		return status.Error(codes.Unimplemented, "the simulator has kubeconfigs for service accounts only")
	case role < Operator:
		return status.Errorf(codes.PermissionDenied, "unauthorized: access denied: insufficient role: %q", role)
	case cluster == "":
		return status.Error(codes.InvalidArgument, "the call names no cluster")
	case request.GetServiceAccountUser() == "":
		return status.Error(codes.InvalidArgument, "the call names no user")
	case lifetime <= 0 || lifetime > longestKubeToken:
		return status.Errorf(codes.InvalidArgument, "the ttl must be positive, and at most %s", longestKubeToken)
	}
	return nil
}

func (o *Omni) clusterUUID(ctx context.Context, cluster string) (string, error) {
	uuid, err := safe.StateGetByID[*omni.ClusterUUID](ctx, o.store, cluster)
	if err != nil {
		return "", err
	}
	return uuid.TypedSpec().Value.GetUuid(), nil
}
