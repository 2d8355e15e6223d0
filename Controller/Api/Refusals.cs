using Grpc.Core;
using Grpc.Core.Interceptors;
using IOFlow.Protocol;

namespace IOFlow.Controller.Api;

/// <summary>Takes the message of an <see cref="IOFlowException"/> to the caller.</summary>
internal sealed class Refusals : Interceptor
{
    public static RpcException NotFound(string message) => new(new Status(StatusCode.NotFound, message));

    public override async Task<TResponse> UnaryServerHandler<TRequest, TResponse>(
        TRequest request,
        ServerCallContext context,
        UnaryServerMethod<TRequest, TResponse> continuation
    )
    {
        try
        {
            return await continuation(request, context);
        }
        catch (IOFlowException error)
        {
            throw new RpcException(new Status(StatusCode.FailedPrecondition, error.Message));
        }
    }
}
