#pragma once

#include "options/parser.h"
#include "resource/request_text.h"

namespace pinfold::cli {

// The options that run, start and plan share.
void add_request_options(Parser& parser, Request& request);

}  // namespace pinfold::cli
