/* SPDX-License-Identifier: MIT */
/* The checks that turn the facts about a copy into findings. They read only their arguments. */
#pragma once

#include "explain/facts.h"
#include "explain/report.h"

/* The input of a check: one endpoint of a copy, and the report to add to. */
struct pb_check {
	struct physbuf_report *report;
	const struct pb_facts *facts;
	const struct pb_endpoint_facts *endpoint, *other;
	bool written; /* @endpoint is the destination */
};

/* The entry points of check_*.c. pb_check_facts() calls them. */
void pb_check_cache(const struct pb_check *check);
void pb_check_host(const struct pb_check *check);
void pb_check_cpus(const struct pb_check *check);
void pb_check_gpu(const struct pb_check *check);
void pb_check_gpu_bar(const struct pb_check *check);

/* pb_endpoint_finding() - Add a finding whose cause starts by naming the endpoint. */
struct pb_finding *pb_endpoint_finding(const struct pb_check *check, enum pb_finding_id id);

/* pb_add_measured_cost() - Give the endpoint's measured bandwidth as the cost, if it has one. */
bool pb_add_measured_cost(struct pb_finding *finding, const struct pb_check *check);

/* pb_add_bandwidth_cost() - Give the measured bandwidth as the cost, or else an estimate. */
void pb_add_bandwidth_cost(struct pb_finding *finding, const struct pb_check *check);
