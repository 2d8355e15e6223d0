using Microsoft.EntityFrameworkCore.Infrastructure;
using Microsoft.EntityFrameworkCore.Migrations;

namespace IOFlow.Controller.Store.Migrations;

[DbContext(typeof(ControllerDatabase))]
[Migration("20261229210000_AccessAndHistory")]
internal sealed class AccessAndHistory : Migration
{
    protected override void Up(MigrationBuilder migrationBuilder)
    {
        migrationBuilder.AddColumn<string>("Author", "PolicySets", defaultValue: "");
        migrationBuilder.AddColumn<string>("Author", "Topologies", defaultValue: "");
        migrationBuilder.CreateTable("History", table => new { Id = table.Column<long>(), Content = table.Column<byte[]>() }, constraints: table => table.PrimaryKey("PK_History", row => row.Id));
        migrationBuilder.CreateTable("Certificates", table => new { Id = table.Column<int>(), Pkcs12 = table.Column<byte[]>() }, constraints: table => table.PrimaryKey("PK_Certificates", row => row.Id));
        migrationBuilder.CreateTable("Credentials", table => new { Name = table.Column<string>(), Role = table.Column<string>(), Hash = table.Column<string>(), Host = table.Column<string>(), CreatedUnixMs = table.Column<long>(), ExpiresUnixMs = table.Column<long>(nullable: true), CreatedAt = table.Column<long>(), RevokedAt = table.Column<long>(nullable: true) }, constraints: table => table.PrimaryKey("PK_Credentials", row => row.Name));
    }
}
