// Package rights grants a Kubernetes user the rules that a chart would give to its pod.
package rights

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
)

// Namespace is where the namespaced rules hold. Every cluster has it.
const Namespace = metav1.NamespaceSystem

const manager = "headroom"

// Rules are the content of a file in a chart's rules/.
type Rules struct {
	Cluster   []rbacv1.PolicyRule `json:"cluster"`
	Namespace []rbacv1.PolicyRule `json:"namespace"`
}

// ParseRules reads a file of rules.
func ParseRules(text []byte) (Rules, error) {
	var rules Rules
	if err := yaml.UnmarshalStrict(text, &rules); err != nil {
		return Rules{}, fmt.Errorf("read the rules: %w", err)
	}
	if len(rules.Cluster) == 0 {
		return Rules{}, errors.New("read the rules: there are none under cluster")
	}
	return rules, nil
}

// Grant writes roles and bindings that are named after the user, and replaces the rules that they had.
// The client must itself hold all that it grants. Kubernetes may take a moment to honor new rights.
func Grant(ctx context.Context, client kubernetes.Interface, user string, rules Rules) error {
	rbac := client.RbacV1()
	metadata := metav1.ObjectMeta{Name: user, Labels: map[string]string{"app.kubernetes.io/managed-by": manager}}
	subjects := []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user}}
	role := func(kind string) rbacv1.RoleRef {
		return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: user}
	}

	err := apply(ctx, rbac.ClusterRoles(), &rbacv1.ClusterRole{
		TypeMeta: typeOf("ClusterRole"), ObjectMeta: metadata, Rules: rules.Cluster,
	})
	if err != nil {
		return err
	}
	err = apply(ctx, rbac.ClusterRoleBindings(), &rbacv1.ClusterRoleBinding{
		TypeMeta: typeOf("ClusterRoleBinding"), ObjectMeta: metadata, Subjects: subjects, RoleRef: role("ClusterRole"),
	})
	if err != nil || len(rules.Namespace) == 0 {
		return err
	}
	err = apply(ctx, rbac.Roles(Namespace), &rbacv1.Role{
		TypeMeta: typeOf("Role"), ObjectMeta: metadata, Rules: rules.Namespace,
	})
	if err != nil {
		return err
	}
	return apply(ctx, rbac.RoleBindings(Namespace), &rbacv1.RoleBinding{
		TypeMeta: typeOf("RoleBinding"), ObjectMeta: metadata, Subjects: subjects, RoleRef: role("Role"),
	})
}

func typeOf(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
}

// patcher is the client of one kind.
type patcher[T metav1.Object] interface {
	Patch(ctx context.Context, name string, how types.PatchType, data []byte, options metav1.PatchOptions, subresources ...string) (T, error)
}

func apply[T metav1.Object](ctx context.Context, client patcher[T], object T) error {
	data, err := json.Marshal(object)
	if err == nil {
		_, err = client.Patch(ctx, object.GetName(), types.ApplyPatchType, data, metav1.PatchOptions{FieldManager: manager, Force: new(true)})
	}
	if err != nil {
		return fmt.Errorf("grant %s its rights: %w", object.GetName(), err)
	}
	return nil
}
