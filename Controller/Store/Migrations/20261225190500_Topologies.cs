using Microsoft.EntityFrameworkCore.Infrastructure;
using Microsoft.EntityFrameworkCore.Migrations;

namespace IOFlow.Controller.Store.Migrations;

[DbContext(typeof(ControllerDatabase))]
[Migration("20261225190500_Topologies")]
internal sealed class Topologies : Migration
{
    protected override void Up(MigrationBuilder migrationBuilder) => migrationBuilder.CreateTable("Topologies", table => new { Id = table.Column<int>(), Document = table.Column<string>() }, constraints: table => table.PrimaryKey("PK_Topologies", row => row.Id));
}
