using Grpc.Core;
using IOFlow.Controller.Access;
using IOFlow.Protocol.Monitoring;
using Microsoft.AspNetCore.Authorization;

namespace IOFlow.Controller.Monitoring;

[Authorize(Roles = Roles.Reading)]
internal sealed class MonitoringService(Watch watch) : Protocol.Monitoring.Monitoring.MonitoringBase
{
    public override Task<Overview> GetOverview(GetOverviewRequest request, ServerCallContext context) =>
        Task.FromResult(
            watch.Look().Overview(request.Filter, request.Limit == 0 ? 50 : (int)Math.Min(request.Limit, 1000))
        );
}
