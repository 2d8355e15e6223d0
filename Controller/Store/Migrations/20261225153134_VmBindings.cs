using Microsoft.EntityFrameworkCore.Infrastructure;
using Microsoft.EntityFrameworkCore.Migrations;

namespace IOFlow.Controller.Store.Migrations;

[DbContext(typeof(ControllerDatabase))]
[Migration("20261225153134_VmBindings")]
internal sealed class VmBindings : Migration
{
    protected override void Up(MigrationBuilder migrationBuilder) => migrationBuilder.CreateTable("VmBindings", table => new { Name = table.Column<string>(), VmId = table.Column<Guid>() }, constraints: table => table.PrimaryKey("PK_VmBindings", row => row.Name));
}
