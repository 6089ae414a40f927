/* SPDX-License-Identifier: MIT */
/* The output of physbuf reserve --dax and --huge, and the advice of plain reserve. */
#pragma once

#include "setup/setup.h"

/* pb_cli_print_deployment() - Append the steps that lead from here to @plan's spec. */
void pb_cli_print_deployment(struct pb_strbuf *out, const struct pb_deployment *plan,
			     const struct pb_deploy_request *request);

/* pb_cli_json_deployment() - Add the members that describe @plan to the open object. */
void pb_cli_json_deployment(struct pb_json *json, const struct pb_deployment *plan,
			    const struct pb_deploy_request *request);

/* pb_cli_advise() - Add which memory suits the machine, to the text or to the open object. */
void pb_cli_advise(struct pb_json *out, const struct pb_deploy_request *request);

/* pb_cli_add_existing() - If the machine has enough memory set aside, add that to the message. */
int pb_cli_add_existing(const struct pb_deploy_request *request, int error);
