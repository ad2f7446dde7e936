#include "lakebed/storage/http.hpp"

#include "duckdb/common/string_util.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed {

std::string UrlEncode(std::string_view text) { return duckdb::StringUtil::URLEncode(std::string(text)); }

std::string EncodeForm(const Properties& fields) {
  std::string form;
  for (const auto& [name, value] : fields) {
    form += Concat(form.empty() ? "" : "&", name, "=", UrlEncode(value));
  }
  return form;
}

std::string Unreachable(std::string_view server, const HttpReply& reply) {
  return Concat(server, " could not be reached (", reply.body, "). Check the address and the network",
                reply.is_hopeless ? ", and name a private certificate authority in SSL_CERT_FILE." : ".");
}

std::string BaseUrl(std::string address, std::string_view scheme) {
  address.erase(address.find_last_not_of('/') + 1);
  return address.empty() || address.find("://") != std::string::npos ? address : Concat(scheme, "://", address);
}

}  // namespace lakebed
