using Microsoft.EntityFrameworkCore.Infrastructure;
using Microsoft.EntityFrameworkCore.Migrations;

namespace IOFlow.Controller.Store.Migrations;

[DbContext(typeof(ControllerDatabase))]
[Migration("20261225131412_Initial")]
internal sealed class Initial : Migration
{
    protected override void Up(MigrationBuilder migrationBuilder)
    {
        migrationBuilder.CreateTable("Epochs", table => new { Value = table.Column<long>() }, constraints: table => table.PrimaryKey("PK_Epochs", row => row.Value));
        migrationBuilder.CreateTable("PolicySets", table => new { Generation = table.Column<long>(), Document = table.Column<string>() }, constraints: table => table.PrimaryKey("PK_PolicySets", row => row.Generation));
        migrationBuilder.CreateTable("Stages", table => new { Host = table.Column<string>(), Name = table.Column<string>(), Registration = table.Column<byte[]>() }, constraints: table => table.PrimaryKey("PK_Stages", row => new { row.Host, row.Name }));
    }
}
