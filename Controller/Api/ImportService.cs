using Grpc.Core;
using IOFlow.Policies.Import;
using IOFlow.Protocol.Import;

namespace IOFlow.Controller.Api;

internal sealed class ImportService : Imports.ImportsBase
{
    public override Task<ConvertStorageQosReply> ConvertStorageQos(
        ConvertStorageQosRequest request,
        ServerCallContext context
    )
    {
        StorageQosImport import = StorageQosImport.Convert(
            request.Files.Select(file => new ExportFile(file.Name, file.Text)),
            json: true
        );
        return Task.FromResult(
            new ConvertStorageQosReply
            {
                Document = import.Document ?? "",
                Problems =
                {
                    import.Problems.Select(problem => new ExportProblem
                    {
                        File = problem.File,
                        Line = (uint)problem.Line,
                        Message = problem.Message,
                        Warning = problem.IsWarning,
                    }),
                },
            }
        );
    }
}
