#include <CLI/CLI.hpp>
#include <string>

#include "lakebed/cli/commands.hpp"
#include "lakebed/cli/terminal.hpp"
#include "lakebed/ui/server.hpp"

namespace lakebed::cli {

Action DefineUi(CLI::App& command) {
  auto* port = command.add_option("-p,--port", "The port to listen on; any free one by default")->type_name("PORT");
  port->check(CLI::Range(1024, 65535));
  command.footer(
      "Listens on 127.0.0.1 until Ctrl-C, and changes nothing. Whoever has the address can read the tables.");
  return [port](Options options) {
    options.read_only = true;
    Session session(options);
    ui::Serve(*session.connection().context->db, *port ? port->as<int>() : 0, [](const std::string& address) {
      Print(address + "\n");
      PrintNote("Open this address in a browser. Ctrl-C stops the page.");
    });
    return 0;
  };
}

}  // namespace lakebed::cli
