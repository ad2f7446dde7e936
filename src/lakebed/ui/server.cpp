#include "lakebed/ui/server.hpp"

#include <atomic>
#include <csignal>
#include <httplib.hpp>
#include <iomanip>
#include <string_view>

#include "lakebed/model/error.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/model/text.hpp"
#include "lakebed/storage/system.hpp"
#include "lakebed/ui/api.hpp"
#include "lakebed/ui/page_files.hpp"

namespace lakebed::ui {
namespace {

namespace http = duckdb_httplib;

constexpr const char* kLoopback = "127.0.0.1";
constexpr const char* kPlainText = "text/plain; charset=utf-8";
constexpr std::string_view kApiFolder = "api/";

// The page can load nothing from elsewhere, and the browser refuses to turn a string into markup or code.
constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

std::atomic<http::Server*> running_server = nullptr;

void StopServer(int /*signal*/) {
  if (auto* server = running_server.exchange(nullptr)) server->stop();
}

std::string NewToken() {
  return Concat(std::hex, std::setfill('0'), std::setw(16), SystemRandom(), std::setw(16), SystemRandom());
}

// Takes equally long wherever the two differ.
bool StartsWithSecret(std::string_view text, std::string_view secret) {
  if (text.size() < secret.size()) return false;
  int difference = 0;
  for (size_t i = 0; i < secret.size(); ++i) difference |= text[i] ^ secret[i];
  return difference == 0;
}

const char* MediaTypeOf(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

void Refuse(http::Response& response, int status, const char* reason) {
  response.status = status;
  response.set_content(reason, kPlainText);
}

class Site {
 public:
  Site(duckdb::DatabaseInstance& database, int port) : database_(database), port_(Concat(":", port)) {}

  std::string Address() const { return Concat("http://", kLoopback, port_, root_); }

  void Answer(const http::Request& request, http::Response& response) {
    // Another name would be that of a web site which has pointed itself at this machine.
    const std::string host = request.get_header_value("Host");
    if (host != kLoopback + port_ && host != "localhost" + port_) {
      return Refuse(response, http::Forbidden_403, "This page answers only at 127.0.0.1 and localhost.\n");
    }
    if (!StartsWithSecret(request.path, root_)) {
      return Refuse(response, http::Forbidden_403, "Open the whole address that `lakebed ui` printed.\n");
    }
    if (request.method != "GET") return Refuse(response, http::MethodNotAllowed_405, "This page changes nothing.\n");
    const std::string name = request.path == root_ ? "index.html" : request.path.substr(root_.size());
    if (const char* file = PageFile(name)) return response.set_content(file, MediaTypeOf(name));
    const Endpoint endpoint = name.starts_with(kApiFolder) ? EndpointNamed(name.substr(kApiFolder.size())) : nullptr;
    if (endpoint == nullptr) return Refuse(response, http::NotFound_404, "There is no such page.\n");
    try {
      const Request call({request.params.begin(), request.params.end()},
                         [&] { return running_server == nullptr || request.is_connection_closed(); });
      Reply reply(database_, call);
      endpoint(call, reply);
      response.set_content(reply.Finish(), "application/json");
    } catch (const std::exception& exception) {
      response.status = http::BadRequest_400;
      response.set_content(WithoutQuery(MessageOf(exception)), kPlainText);
    }
  }

 private:
  Database database_;
  std::string port_;
  std::string root_ = "/" + NewToken() + "/";
};

}  // namespace

void Serve(duckdb::DatabaseInstance& database, int port, const std::function<void(const std::string&)>& announce) {
  http::Server server;
  // The library's default would let another program listen on the same port.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  });
  server.set_tcp_nodelay(true);
  server.set_payload_max_length(0);
  server.set_default_headers({{"Content-Security-Policy", kContentPolicy},
                              {"Cache-Control", "no-store"},
                              {"Cross-Origin-Resource-Policy", "same-origin"},
                              {"Referrer-Policy", "no-referrer"},
                              {"X-Content-Type-Options", "nosniff"}});
  const int bound = port == 0 ? server.bind_to_any_port(kLoopback) : server.bind_to_port(kLoopback, port) ? port : -1;
  if (bound < 0) {
    throw Error(ErrorKind::kInvalidInput, "Cannot listen on ", kLoopback, ":", port,
                ". If another program uses that port, choose another with --port, or leave it out.");
  }
  Site site(database, bound);
  server.set_pre_routing_handler([&](const http::Request& request, http::Response& response) {
    site.Answer(request, response);
    return http::Server::HandlerResponse::Handled;
  });
  server.set_start_handler([&] {
    running_server = &server;
    struct sigaction action{};
    action.sa_handler = StopServer;
    action.sa_flags = static_cast<int>(SA_RESETHAND);
    for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
    announce(site.Address());
  });
  server.listen_after_bind();
  running_server = nullptr;
}

}  // namespace lakebed::ui
