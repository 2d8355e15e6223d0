using System;
using Microsoft.EntityFrameworkCore.Migrations;

#nullable disable

namespace IOFlow.Controller.Store.Migrations
{
    /// <inheritdoc />
    internal sealed partial class VmBindings : Migration
    {
        /// <inheritdoc />
        protected override void Up(MigrationBuilder migrationBuilder)
        {
            migrationBuilder.CreateTable(
                name: "VmBindings",
                columns: table => new
                {
                    Name = table.Column<string>(type: "TEXT", nullable: false),
                    VmId = table.Column<Guid>(type: "TEXT", nullable: false)
                },
                constraints: table =>
                {
                    table.PrimaryKey("PK_VmBindings", x => x.Name);
                });
        }

        /// <inheritdoc />
        protected override void Down(MigrationBuilder migrationBuilder)
        {
            migrationBuilder.DropTable(
                name: "VmBindings");
        }
    }
}
