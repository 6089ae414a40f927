// SPDX-License-Identifier: MIT
#include "explain/explain.h"

#include <inttypes.h>

struct pb_finding *pb_endpoint_finding(const struct pb_check *check, enum pb_finding_id id)
{
	struct pb_finding *finding = pb_report_add(check->report, id);
	const struct pb_endpoint_facts *endpoint = check->endpoint;

	if (check->facts->foreign)
		pb_cause(finding, "the %s mapping of %s at %#" PRIxPTR " ", PB_SIZE(endpoint->size),
			 endpoint->path, endpoint->address);
	else
		pb_cause(finding, "the %s ", check->written ? "destination" : "source");
	return finding;
}

bool pb_add_measured_cost(struct pb_finding *finding, const struct pb_check *check)
{
	if (!check->endpoint->bandwidth)
		return false;
	finding->measured = true;
	finding->bandwidth = (double)check->endpoint->bandwidth;
	pb_cost(finding, "the last large copy %s it ran at %s", check->written ? "to" : "from",
		PB_BANDWIDTH(finding->bandwidth));
	return true;
}

void pb_add_bandwidth_cost(struct pb_finding *finding, const struct pb_check *check)
{
	if (pb_add_measured_cost(finding, check))
		return;
	finding->bandwidth = pb_estimate_copy(check->facts);
	if (finding->bandwidth > 0)
		pb_cost(finding, "copies run at about %s", PB_BANDWIDTH(finding->bandwidth));
	else
		pb_cost(finding, "each store goes to the memory separately, which slows copies");
}
