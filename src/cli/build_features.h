/* SPDX-License-Identifier: MIT */
/* The optional features, and which of them this build has. */
#pragma once

#include "base/base.h"

/* pb_features_print() - Append a heading, and a line for each feature. */
void pb_features_print(struct pb_strbuf *out);

/* pb_features_to_json() - Add the member "features" to the open object. */
void pb_features_to_json(struct pb_json *json);
