#include "execd_plugin/slurm/publish/jobstats.h"

#include <zlib.h>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include <cerrno>
#include <cmath>

#include "base/json.h"
#include "execd_plugin/slurm/comment.h"

namespace pinfold::slurm {
namespace {

namespace iterators = boost::archive::iterators;

constexpr int kGzipWindow = 16 + MAX_WBITS;
constexpr size_t kLongestJson = 4 << 20;

std::string to_base64(const std::string& bytes) {
  using Encoder = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  std::string text(Encoder(bytes.data()), Encoder(bytes.data() + bytes.size()));
  return text.append((4 - text.size() % 4) % 4, '=');
}

// The result can end in null bytes, from the padding.
std::string from_base64(std::string_view text) {
  using Decoder = iterators::transform_width<iterators::binary_from_base64<const char*>, 8, 6>;
  if (text.size() % 4 != 0) return "";
  try {
    return {Decoder(text.data()), Decoder(text.data() + text.size())};
  } catch (const iterators::dataflow_exception&) {
    return "";
  }
}

// Empty if the input is bad, or the output has no room.
std::string run_zlib(z_stream& stream, int (*code)(z_streamp, int), int (*end)(z_streamp),
                     std::string input, size_t room) {
  std::string output(room, '\0');
  stream.next_in = reinterpret_cast<Bytef*>(input.data());
  stream.avail_in = input.size();
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = output.size();
  output.resize(code(&stream, Z_FINISH) == Z_STREAM_END ? stream.total_out : 0);
  end(&stream);
  return output;
}

std::string gzip(const std::string& text) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    return "";
  }
  return run_zlib(stream, deflate, deflateEnd, text, deflateBound(&stream, text.size()));
}

std::string gunzip(const std::string& bytes) {
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) return "";
  // Figures never pack a hundred times smaller.
  return run_zlib(stream, inflate, inflateEnd, bytes, std::min(100 * bytes.size(), kLongestJson));
}

struct NodeFigures {
  Bytes limit;  // 0 where Slurm hands out no memory
  std::optional<Bytes> held = Bytes{};
  std::optional<Duration> cpu_time = Duration{};
  size_t cpus = 0;
  Json gpus = Json::object();
};

double to_tenths(double figure) {
  return std::round(figure * 10) / 10;
}

// Returns how many GPUs the job had there. Two components of a job can share a node.
size_t add_part(const report::Report& report, NodeFigures& node) {
  const auto add = [](auto& sum, const auto& part) {
    sum = sum && part ? std::optional(*sum + *part) : std::nullopt;
  };
  node.limit += report.grant.memory.value_or(Bytes{});
  // A job can end before its first sample.
  add(node.held, report.usage.peak_held ? report.usage.peak_held : report.usage.peak_memory);
  add(node.cpu_time, report.cpu_time());
  node.cpus += report.cpu_count();
  for (const device::Usage& gpu : report.devices) {
    if (!gpu.granted) continue;
    const std::string number = gpu.number.value_or(gpu.id);
    const std::optional<Bytes> total = gpu.share ? gpu.share : gpu.capacity;
    if (total && gpu.figures.peak_memory) {
      node.gpus["gpu_total_memory"][number] = total;
      node.gpus["gpu_used_memory"][number] = gpu.figures.peak_memory;
    }
    if (const auto& percent = gpu.figures.mean_utilization) {
      node.gpus["gpu_utilization"][number] = to_tenths(*percent);
    }
  }
  return report.grant.devices.size();
}

// jobstats fails on a node that lacks one of these four figures, so such a node is left out.
Json to_members(const std::map<std::string, NodeFigures>& nodes) {
  Json members = Json::object();
  for (const auto& [name, node] : nodes) {
    if (!node.held || !node.cpu_time || node.cpus == 0) continue;
    Json& json = members[name] = node.gpus;
    json["total_memory"] = node.limit;
    json["used_memory"] = node.held;
    json["total_time"] = to_tenths(seconds(*node.cpu_time));
    json["cpus"] = node.cpus;
  }
  return members;
}

}  // namespace

Result<std::string> jobstats_comment(const accounting::Run& run, const accounting::Whole& whole,
                                     const std::string& ours) {
  std::map<std::string, NodeFigures> figures;
  size_t gpus = 0;
  for (const report::Report& report : run) gpus += add_part(report, figures[report.node()]);
  Json json;
  json["nodes"] = to_members(figures);
  json["total_time"] = std::llround(seconds(whole.wall_time.value_or(Duration{})));
  json["gpus"] = gpus;
  json["pinfold"] = TRY(decode<Json>(ours));
  const std::string packed = gzip(dump(json));
  if (packed.empty()) return os_error(ENOMEM, "compress the summary");
  const std::string text = concat(kJobstatsPrefix, to_base64(packed));
  if (text.size() <= kLongestField) return text;
  return Error{concat("jobstats' format would take ", text.size(), " bytes, and Slurm keeps ",
                      kLongestField),
               "", E2BIG};
}

std::optional<std::string> ours_in_jobstats_comment(std::string_view field) {
  field.remove_prefix(kJobstatsPrefix.size());
  if (field == "None" || field == "Short") return "";
  const std::string ours = ours_in(gunzip(from_base64(field)));
  return ours.empty() ? std::nullopt : std::optional(ours);
}

}  // namespace pinfold::slurm
