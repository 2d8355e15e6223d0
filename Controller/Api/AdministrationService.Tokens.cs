using Grpc.Core;
using IOFlow.Controller.Access;
using IOFlow.Protocol.Admin;

namespace IOFlow.Controller.Api;

// The calls that say who may use the controller.
internal sealed partial class AdministrationService
{
    public override Task<CreateTokenReply> CreateToken(CreateTokenRequest request, ServerCallContext context)
    {
        (string secret, Token token) = credentials.Create(request, BearerHandler.CallerOf(context));
        return Task.FromResult(
            new CreateTokenReply
            {
                Secret = secret,
                Fingerprint = certificate.Fingerprint,
                Token = token,
            }
        );
    }

    public override Task<ListTokensReply> ListTokens(ListTokensRequest request, ServerCallContext context) =>
        Task.FromResult(new ListTokensReply { Tokens = { credentials.All } });

    public override Task<Token> RevokeToken(RevokeTokenRequest request, ServerCallContext context) =>
        Task.FromResult(credentials.Revoke(request.Name, BearerHandler.CallerOf(context)));
}
