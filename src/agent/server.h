// HTTP on sockets that anyone can reach, so nothing a client does may hold up another: requests are
// bounded in size and time, connections in number, and each client's requests are answered one at a
// time, in a thread of that client's own. Boost.Beast stays behind this header.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace pinfold::agent {

// Who connected, as the kernel says, in our own PID and user namespaces. On TCP, nobody.
struct Peer {
  pid_t pid = 0;
  uid_t uid = static_cast<uid_t>(-1);
};

struct Response {
  unsigned status = 200;
  std::string body;
  std::string content_type = "application/json";
};

// {"error": `message`}
[[nodiscard]] Response refusal(unsigned status, const std::string& message);

// A "+" stays, for the offset in a time.
[[nodiscard]] std::string percent_decoded(std::string_view text);

// Answers a GET of `target`, a path with its query. Calls for different clients overlap.
using Handler = std::function<Response(const Peer& peer, const std::string& target)>;

// One socket's connections count against no other's.
struct Service {
  Fd listener;
  Handler handler;
  size_t most_connections = 0;
  size_t most_of_one_client = 0;
};

// Calls `on_listening` once clients can connect, and returns on SIGTERM or SIGINT. Handlers may
// still be running then, so the caller exits without running destructors.
Status serve(const std::vector<Service>& services, const std::function<void()>& on_listening);

}  // namespace pinfold::agent
