namespace IOFlow.PowerShell;

public sealed class DeclaredVM
{
    private readonly JProperty _vm;

    internal DeclaredVM(JProperty vm) => _vm = vm;

    public string Name => _vm.Name;

    public Guid? VMId => (Guid?)_vm.Value["id"];

    public uint? Uid => (uint?)_vm.Value["uid"];

    public override string ToString() => Name;
}
