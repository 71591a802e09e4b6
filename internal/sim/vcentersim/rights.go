package vcentersim

import (
	"context"
	"slices"

	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// Hide gives the login the role No access on the objects of a name, and on all below them. Lists then lack them, without an error.
func (v *VCenter) Hide(name string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, entity := range v.registry().All("") {
		for above := &entity.Entity().Self; above != nil; {
			ancestor := v.registry().Get(*above).(mo.Entity).Entity()
			if ancestor.Name == name {
				v.hidden[entity.Reference()], v.unreadable[entity.Reference()] = true, true
			}
			above = ancestor.Parent
		}
	}
}

// DenyRoot leaves the login only its rights on the datacenters.
func (v *VCenter) DenyRoot() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.unreadable[v.provider.ServiceContent.RootFolder] = true
}

// EndSessions does what a restart of vCenter does to its clients.
func (v *VCenter) EndSessions() error {
	keys := v.Sessions()
	v.mu.Lock()
	defer v.mu.Unlock()
	return session.NewManager(v.provider).TerminateSession(context.Background(), keys)
}

// Sessions returns the keys of those that are logged in.
func (v *VCenter) Sessions() (keys []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	onlooker := simulator.Session{Map: v.registry(), Registry: simulator.NewRegistry()}
	for _, open := range onlooker.Get(*v.provider.ServiceContent.SessionManager).(*simulator.SessionManager).SessionList {
		keys = append(keys, open.Key)
	}
	return keys
}

// guard answers in place of the objects that would show the login too much.
type guard struct {
	vCenter *VCenter
	guarded ref
}

func (g *guard) Reference() ref { return ref{Type: "Guard", Value: "guard"} }

func (v *VCenter) enforceRights(ctx *simulator.Context, method *simulator.Method) (mo.Reference, types.BaseMethodFault) {
	isGuarded := slices.Contains([]string{"RetrievePropertiesEx", "ContinueRetrievePropertiesEx", "HasPrivilegeOnEntities"}, method.Name)
	switch {
	case isGuarded && ctx.Session == nil:
		return nil, &types.NotAuthenticated{}
	case !isGuarded || ctx.Session.UserName != User:
		return nil, nil
	}
	g := &guard{vCenter: v, guarded: method.This}
	method.This = g.Reference()
	return g, nil
}

func (g *guard) collector(ctx *simulator.Context) *simulator.PropertyCollector {
	return ctx.Session.Get(g.guarded).(*simulator.PropertyCollector)
}

func (g *guard) leaveOutHidden(page *types.RetrieveResult) {
	page.Objects = slices.DeleteFunc(page.Objects, func(object types.ObjectContent) bool { return g.vCenter.hidden[object.Obj] })
}

// RetrievePropertiesEx is called by the simulator.
func (g *guard) RetrievePropertiesEx(ctx *simulator.Context, request *types.RetrievePropertiesEx) soap.HasFault {
	body := g.collector(ctx).RetrievePropertiesEx(ctx, request).(*methods.RetrievePropertiesExBody)
	if body.Res != nil && body.Res.Returnval != nil {
		g.leaveOutHidden(body.Res.Returnval)
	}
	return body
}

// ContinueRetrievePropertiesEx is called by the simulator.
func (g *guard) ContinueRetrievePropertiesEx(ctx *simulator.Context, request *types.ContinueRetrievePropertiesEx) soap.HasFault {
	body := g.collector(ctx).ContinueRetrievePropertiesEx(ctx, request).(*methods.ContinueRetrievePropertiesExBody)
	if body.Res != nil {
		g.leaveOutHidden(&body.Res.Returnval)
	}
	return body
}

// HasPrivilegeOnEntities is called by the simulator. The login has the role Read-only.
func (g *guard) HasPrivilegeOnEntities(ctx *simulator.Context, request *types.HasPrivilegeOnEntities) soap.HasFault {
	reply := &types.HasPrivilegeOnEntitiesResponse{}
	for _, entity := range request.Entity {
		answer := types.EntityPrivilege{Entity: entity}
		for _, privilege := range request.PrivId {
			isReadOnly := slices.Contains([]string{"System.Anonymous", "System.View", "System.Read"}, privilege)
			answer.PrivAvailability = append(answer.PrivAvailability, types.PrivilegeAvailability{
				PrivId: privilege, IsGranted: isReadOnly && request.SessionId == ctx.Session.Key && !g.vCenter.unreadable[entity],
			})
		}
		reply.Returnval = append(reply.Returnval, answer)
	}
	return &methods.HasPrivilegeOnEntitiesBody{Res: reply}
}
