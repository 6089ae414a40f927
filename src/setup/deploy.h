/* SPDX-License-Identifier: MIT */
/* Setting a machine up with memory that needs no root: device DAX, or contiguous huge pages. */
#pragma once

#include <stdio.h>

#include "base/strbuf.h"
#include "source/reserved/reservation.h"
#include "system/privilege.h"

#define PB_DEPLOY_DAX_LINK "physbuf-dax" /* in /dev */
#define PB_DEPLOY_HUGE_MOUNT "/run/physbuf-huge"
#define PB_DEPLOY_HUGE_FILE PB_DEPLOY_HUGE_MOUNT "/buffer"

#define PB_DEPLOY_REMOVE_MAX 16

struct pb_deploy_request {
	const char *root;
	const struct pb_memory_map *memory_map;
	uint64_t size;
	unsigned int dma_bits; /* 0 for no limit */
	const char *group;     /* has passed pb_deploy_check_group(); or NULL for root alone */
};

struct pb_deployment {
	char parameter[96]; /* for the kernel command line, where it needs no escaping */
	bool booted;	    /* the running kernel has it already */
	char remove[PB_DEPLOY_REMOVE_MAX][96]; /* the parameters that it replaces */
	size_t remove_count;

	uint64_t address; /* 0 for huge pages, which the kernel places */
	uint64_t size;	  /* that the parameter sets aside for this */
	uint64_t usable;
	uint64_t page; /* for huge pages */
	char spec[96];
};

/* pb_deploy_dax() - Plan a DAX device. pb_deploy_huge() plans one extent of huge pages. */
int pb_deploy_dax(struct pb_deployment *plan, const struct pb_deploy_request *request);
int pb_deploy_huge(struct pb_deployment *plan, const struct pb_deploy_request *request);

/* pb_dax_is_built() - Whether the running kernel has the drivers for memmap=SIZE!ADDRESS. */
enum pb_answer pb_dax_is_built(const char *root);

/* pb_deploy_check_group() - Fail unless @group is safe as it is in a shell and in a udev rule. */
int pb_deploy_check_group(const char *group);

/* pb_deploy_script() - Append the shell script that root runs once, after booting with @plan. */
void pb_deploy_script(struct pb_strbuf *out, const struct pb_deployment *plan, const char *group);

/* Which memory suits a machine. */
struct pb_advice {
	const char *memory; /* "dax", "huge" or "reserved" */
	struct pb_strbuf reason;
	char existing[PB_RESERVATION_SPEC_MAX]; /* the spec of enough memory that is there; or "" */
};

/* pb_find_existing() - Write the @spec of enough memory that is set aside already, if any is. */
bool pb_find_existing(char spec[PB_RESERVATION_SPEC_MAX], const struct pb_deploy_request *request);

/* pb_advise() - Fill in @advice, whose @reason the caller frees. It overwrites the message. */
void pb_advise(struct pb_advice *advice, const struct pb_deploy_request *request);

static inline void pb_deployment_remove(struct pb_deployment *plan, const char *parameter)
{
	if (plan->remove_count < PB_DEPLOY_REMOVE_MAX)
		snprintf(plan->remove[plan->remove_count++], sizeof(*plan->remove), "%s",
			 parameter);
}

/* Whether a card with the DMA address width of @request can address everything below @end. */
static inline bool pb_deploy_reaches(const struct pb_deploy_request *request, uint64_t end)
{
	return !request->dma_bits || request->dma_bits >= 64 || end <= 1ULL << request->dma_bits;
}
