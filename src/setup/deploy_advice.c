/* SPDX-License-Identifier: MIT */
/* Planning a reservation, and whether device DAX or huge pages would suit the machine better. */
#include "setup/setup.h"

/* Write the @spec of enough memory that is set aside already, if any is. */
static bool find_existing(char spec[PB_RESERVATION_SPEC_MAX],
			  const struct pb_deploy_request *request)
{
	const struct pb_memory_map *map = request->memory_map;

	for (size_t i = 0; i < map->cmdline.count; i++) {
		const struct pb_mem_item *item = &map->cmdline.items[i];
		const struct pb_pmem *pmem = pb_pmem_find(&map->pmem, item->start, item->end);

		if (pmem && !strcmp(pmem->driver, "device_dax") && pmem->size >= request->size &&
		    pb_card_can_address(request, item->end)) {
			snprintf(spec, PB_RESERVATION_SPEC_MAX, "dax:/dev/%s", pmem->name);
			return true;
		}
	}
	for (struct pb_reservation found = { 0 }; pb_reservation_next(map, &found);) {
		if (found.size >= request->size &&
		    pb_card_can_address(request, found.address + request->size)) {
			memcpy(spec, found.spec, sizeof(found.spec));
			return true;
		}
	}
	return false;
}

int pb_deploy_reserved(struct pb_deployment *plan, const struct pb_deploy_request *request)
{
	struct pb_memory_map map = pb_plan_begin(
		plan, request, pb_round_up(request->size, pb_page_size()), PB_E820_RESERVED);
	char existing[PB_RESERVATION_SPEC_MAX];
	struct pb_proposal range;
	int ret = pb_boot_check(request->boot) ?:
			  pb_propose(&map, request->size, request->dma_bits, &range);

	if (ret == -ENOMEM)
		pb_append_message("; ask for no more, or use huge: memory");
	if (ret && find_existing(existing, request))
		pb_append_message("; this machine already has %s, which is large enough", existing);
	if (ret)
		return ret;

	plan->address = range.address;
	plan->size = range.size;
	pb_plan_add_range(plan, request->boot, &map, '$');
	strcpy(plan->spec, "reserved");
	if (range.joins)
		snprintf(plan->spec, sizeof(plan->spec), "reserved:%s@%#" PRIx64,
			 PB_SIZE_SPEC(range.size), range.address);
	return pb_boot_check(request->boot);
}

static void add_why_not_devmem(struct pb_strbuf *reason, const char *root)
{
	if (pb_locked_down(root) == PB_YES)
		pb_strbuf_addf(reason, "This kernel is locked down, so not even root can open "
				       "reserved memory.");
	else
		pb_strbuf_addf(reason, "Reserved memory needs root, fails under Secure Boot, and "
				       "costs a CPU copy for every byte sent to a GPU.");
}

void pb_advise(struct pb_advice *advice, const struct pb_deploy_request *request)
{
	struct pb_strbuf *reason = &advice->reason;
	struct pb_deployment plan;

	*advice = (struct pb_advice){ .memory = "dax" };
	find_existing(advice->existing, request);
	add_why_not_devmem(reason, request->boot->root);
	if (!pb_deploy_dax(&plan, request)) {
		pb_strbuf_addf(reason, " Device DAX is just as contiguous, needs no root, and CUDA "
				       "can register it.");
		if (pb_dax_is_built(request->boot->root) == PB_UNKNOWN)
			pb_strbuf_addf(reason, " Whether this kernel has its drivers is unknown.");
		return;
	}

	pb_strbuf_addf(reason, " Device DAX does not work here: %s.", physbuf_error());
	advice->memory = pb_deploy_huge(&plan, request) ? "reserved" : "huge";
	if (!strcmp(advice->memory, "huge"))
		pb_strbuf_addf(reason,
			       " Huge pages open without root, and CUDA can register them.");
	else
		pb_strbuf_addf(reason, " Nor do huge pages: %s.", physbuf_error());
}
