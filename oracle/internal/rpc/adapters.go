package rpc

import (
	"context"
	"strings"
	"time"

	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/roster"
)

func (o *oracle) ReportAdapter(ctx context.Context, request *pb.ReportAdapterRequest) (*pb.ReportAdapterResponse, error) {
	given := request.GetReport()
	if given.GetKind() == "" {
		return nil, model.Refuse(model.CodeInvalid, "report.kind is missing: name the adapter")
	}
	report := roster.Report{Kind: given.GetKind(), Version: given.GetVersion(), ByAnnotation: given.GetByAnnotation(), Trouble: given.GetTrouble()}
	for _, c := range given.GetCredentials() {
		status, err := fromCredential(c)
		if err != nil {
			return nil, err
		}
		report.Credentials = append(report.Credentials, status)
	}
	return &pb.ReportAdapterResponse{}, o.service.HearAdapter(access.CallerFrom(ctx), request.GetCluster(), report)
}

// isFromReleasedAdapter tells the watch of an adapter of the first release, which makes no reports.
// Its user agent is gRPC's own. Later versions of our client, and tools such as grpcurl, put their names first.
func isFromReleasedAdapter(ctx context.Context, cluster string) bool {
	agent := metadata.ValueFromIncomingContext(ctx, "user-agent")
	return cluster != "" && access.CallerFrom(ctx).MayReserveFor(cluster) && len(agent) > 0 && strings.HasPrefix(agent[0], "grpc-go/")
}

func (o *oracle) ListCredentials(context.Context, *pb.ListCredentialsRequest) (*pb.ListCredentialsResponse, error) {
	return &pb.ListCredentialsResponse{Credentials: each(o.service.Credentials(), func(c credential.InUse) *pb.CredentialInUse {
		return &pb.CredentialInUse{
			Credential: &pb.Credential{Name: c.Name, ExpiresAt: toTime(c.Ends), WarnFrom: toTime(c.WarnFrom), Advice: c.Advice, Refused: c.Refused},
			Holder:     c.Holder, Host: c.Host, Clusters: c.Clusters,
		}
	})}, nil
}

func fromCredential(c *pb.Credential) (credential.Status, error) {
	status := credential.Status{Name: c.GetName(), Advice: c.GetAdvice(), Refused: c.GetRefused()}
	if c.GetExpiresAt() == nil {
		return status, nil
	}
	if !isPlausible(c.GetExpiresAt()) || c.GetWarnFrom() != nil && !isPlausible(c.GetWarnFrom()) {
		return status, model.Refuse(model.CodeInvalid, "credential %.80q has a time outside the years 1970 to 9999: leave it out", c.GetName())
	}
	if status.Expiry = credential.At(c.GetExpiresAt().AsTime()); c.GetWarnFrom() != nil {
		status.WarnFrom = c.GetWarnFrom().AsTime()
	}
	return status, nil
}

func isPlausible(t *timestamppb.Timestamp) bool {
	return t.IsValid() && !t.AsTime().Before(time.Unix(0, 0))
}

// adapterOf is nil for a cluster that neither has an adapter nor should have one.
func (o *oracle) adapterOf(cluster string) *pb.Adapter {
	a, listed := o.service.Roster().Of(cluster)
	if !listed {
		return nil
	}
	return &pb.Adapter{State: string(a.State), HeardAt: toTime(a.HeardAt), Kind: a.Kind, Version: a.Version, Trouble: a.Trouble}
}
