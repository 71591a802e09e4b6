package vsphere

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

const (
	// loginPause follows a refused password. By default, vCenter locks an account after five refusals in three minutes.
	loginPause    = 90 * time.Second
	logoutTimeout = 3 * time.Second
)

// session implements remote.Session.
type session struct {
	conn       *remote.Conn
	login      remote.Login
	vsanCopies int64
	// refused is when vCenter last refused the password.
	refused time.Time

	client  *soap.Client
	service types.ServiceContent
	// key names the session in vCenter, and is empty until a login has worked.
	key string
	// everything is the session's list of all the objects that are read. vCenter keeps it up to date, and drops it with the session.
	everything ref
}

// Read tries once more if the session has ended, or if an object was deleted while it was read.
func (s *session) Read(ctx context.Context) (model.HostView, error) {
	view, err := s.readOnce(ctx)
	_, seemsHidden := errors.AsType[hiddenError](err)
	if seemsHidden || isFault[*types.NotAuthenticated](err) || isFault[*types.ManagedObjectNotFound](err) {
		view, err = s.readOnce(ctx)
	}
	if isFault[*types.NoPermission](err) {
		err = hiddenError{user: s.login.User, what: "all that the oracle asks for"}
	}
	return view, err
}

func (s *session) readOnce(ctx context.Context) (model.HostView, error) {
	if s.key == "" {
		if err := s.logIn(ctx); err != nil {
			return model.HostView{}, err
		}
	}
	all, err := s.readInventory(ctx)
	if err == nil {
		err = s.checkRights(ctx, all)
	}
	switch {
	case isFault[*types.NotAuthenticated](err):
		s.key = ""
	case isFault[*types.ManagedObjectNotFound](err):
		s.everything = ref{}
	}
	if err != nil {
		return model.HostView{}, err
	}
	view := viewOf(all, s.vsanCopies)
	view.Version = s.service.About.Version
	return view, nil
}

func (s *session) logIn(ctx context.Context) (err error) {
	wrongLogin := fmt.Errorf("vCenter refused the login of %s: check username and passwordFile, and that the account is neither locked nor expired", s.login.User)
	if time.Since(s.refused) < loginPause {
		return wrongLogin
	}
	if s.client, err = newSOAPClient(s.conn); err != nil {
		return err
	}
	s.client.Namespace, s.client.Version = "urn:"+vim25.Namespace, vim25.Version
	content, err := call(ctx, s.client, methods.RetrieveServiceContent, types.RetrieveServiceContent{This: vim25.ServiceInstance})
	if err != nil {
		return err
	}
	s.service = content.Returnval
	switch {
	case s.service.About.ApiType == "HostAgent":
		return fmt.Errorf("%s is an ESXi host, on which the provider cannot clone: give the url of its vCenter", s.conn.Origin)
	case s.service.SessionManager == nil || s.service.ViewManager == nil || s.service.AuthorizationManager == nil:
		return errOddReply
	}

	reply, err := call(ctx, s.client, methods.Login, types.Login{This: *s.service.SessionManager, UserName: s.login.User, Password: s.login.Secret})
	if refusal, ok := errors.AsType[faultError](err); ok {
		refusal.text = strings.ReplaceAll(refusal.text, s.login.Secret, "the password")
		err = refusal
	}
	switch {
	case isFault[*types.InvalidLogin](err):
		s.refused = time.Now()
		return wrongLogin
	case err != nil:
		return err
	}
	s.key, s.everything = reply.Returnval.Key, ref{}
	return nil
}

// readInventory reads every object, a page at a time.
func (s *session) readInventory(ctx context.Context) (*inventory, error) {
	if s.everything == (ref{}) {
		reply, err := call(ctx, s.client, methods.CreateContainerView, types.CreateContainerView{
			This: *s.service.ViewManager, Container: s.service.RootFolder, Type: slices.Sorted(maps.Keys(properties)), Recursive: true,
		})
		if err != nil {
			return nil, err
		}
		s.everything = reply.Returnval
	}
	first, err := call(ctx, s.client, methods.RetrievePropertiesEx, types.RetrievePropertiesEx{
		This: s.service.PropertyCollector, SpecSet: []types.PropertyFilterSpec{filterOver(s.everything)}, Options: types.RetrieveOptions{MaxObjects: pageSize},
	})
	if err != nil {
		return nil, err
	}
	all := newInventory(s.service.RootFolder)
	page := first.Returnval
	for pages := 1; page != nil; pages++ {
		if err := all.add(page.Objects); err != nil {
			s.dropPages(ctx, page.Token)
			return nil, err
		}
		if page.Token == "" {
			break
		}
		if pages == mostPages {
			s.dropPages(ctx, page.Token)
			return nil, fmt.Errorf("vCenter's inventory has over %d pages, which is more than the oracle reads: declare this host instead", mostPages)
		}
		next, err := call(ctx, s.client, methods.ContinueRetrievePropertiesEx, types.ContinueRetrievePropertiesEx{This: s.service.PropertyCollector, Token: page.Token})
		if err != nil {
			return nil, err
		}
		page = &next.Returnval
	}
	return all, nil
}

// dropPages lets vCenter forget the pages that will not be read. If that fails, it does so when the session ends.
func (s *session) dropPages(ctx context.Context, token string) {
	if token != "" {
		_, _ = methods.CancelRetrievePropertiesEx(ctx, s.client, &types.CancelRetrievePropertiesEx{This: s.service.PropertyCollector, Token: token})
	}
}

// Close logs out. If that fails, vCenter ends the session once it has been idle.
func (s *session) Close() {
	if s.key == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), logoutTimeout)
	defer cancel()
	_, _ = methods.Logout(ctx, s.client, &types.Logout{This: *s.service.SessionManager})
	s.key = ""
}
