package rights

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// Revoke deletes what Grant wrote for the user, as far as that exists.
func Revoke(ctx context.Context, client kubernetes.Interface, user string) error {
	rbac := client.RbacV1()
	for _, remove := range []func(context.Context, string, metav1.DeleteOptions) error{
		rbac.RoleBindings(Namespace).Delete, rbac.Roles(Namespace).Delete, rbac.ClusterRoleBindings().Delete, rbac.ClusterRoles().Delete,
	} {
		if err := remove(ctx, user, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("take the rights of %s away: %w", user, err)
		}
	}
	return nil
}
