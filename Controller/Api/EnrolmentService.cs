using Grpc.Core;
using IOFlow.Controller.Access;
using IOFlow.Protocol;
using IOFlow.Protocol.Access;
using Microsoft.AspNetCore.Authorization;

namespace IOFlow.Controller.Api;

internal sealed class EnrolmentService(Credentials credentials) : Enrolment.EnrolmentBase
{
    public const int MessageBytes = 4096;

    [Authorize(Roles = Roles.Any)]
    public override Task<GreetReply> Greet(GreetRequest request, ServerCallContext context) =>
        Task.FromResult(
            new GreetReply
            {
                Version = Product.Version,
                Features = { Feature.All },
                Name = BearerHandler.CallerOf(context).Name,
                Role = BearerHandler.CallerOf(context).Role,
            }
        );

    [Authorize(Roles = Roles.Joining)]
    public override Task<JoinReply> Join(JoinRequest request, ServerCallContext context)
    {
        credentials.Join(request.Host, request.SecretHash.ToByteArray(), BearerHandler.CallerOf(context));
        return Task.FromResult(new JoinReply());
    }
}
