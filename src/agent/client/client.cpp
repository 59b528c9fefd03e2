#include "agent/client/client.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <cerrno>

#include "base/fd.h"
#include "base/text.h"

namespace pinfold::agent {
namespace {

namespace http = boost::beast::http;

// The agent gives up on an answer sooner than this.
constexpr timeval kAgentPatience{.tv_sec = 60};

Result<std::string> exchange_with(const std::string& path, const std::string& request) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return os_error(ENAMETOOLONG, "reach", path);
  path.copy(address.sun_path, path.size());
  const Fd link(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
    setsockopt(link.get(), SOL_SOCKET, option, &kAgentPatience, sizeof kAgentPatience);
  if (connect(link.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      send(link.get(), request.data(), request.size(), MSG_NOSIGNAL) < 0) {
    return os_error("reach pinfold-agent at", path).with_remedy("ask an admin to start it");
  }
  return read_all(link.get(), path);
}

}  // namespace

Result<std::string> ask_agent(const std::string& socket_path, const std::string& target) {
  const std::string bytes =
      TRY(exchange_with(socket_path, concat("GET ", target, " HTTP/1.0\r\n\r\n")));
  http::response_parser<http::string_body> parser;
  parser.eager(true);
  parser.body_limit(bytes.size());
  boost::system::error_code fault;
  parser.put(boost::asio::buffer(bytes), fault);
  if (fault || !parser.is_done()) return Error{"pinfold-agent broke off its answer", "try again"};
  auto& response = parser.get();
  if (response.result() == http::status::ok) return std::move(response.body());
  return Error{concat("pinfold-agent answers ", response.result_int(), ": ",
                      printable(trim(response.body()))),
               {},
               response.result() == http::status::service_unavailable ? EBUSY : 0};
}

}  // namespace pinfold::agent
